"""Labels that were changed in the training table after a model had learnt from them."""

from dataclasses import replace

from autoseq._core.deferred import Deferred
from autoseq._core.errors import counted, warn
from autoseq._data.labelling import labelling_of
from autoseq._data.multi_label_cells import folded_set
from autoseq._data.source import Source
from autoseq._model.model import Model
from autoseq._tables.cells import folded


def noting_relabelled(model: Model, source: Source) -> Model:
    """Return the model, whose kept rows came from `source`, knowing which now have other labels."""
    kept, several = model.kept, model.task.several_labels
    if kept is None or not model.task.has_classes:
        return model
    labelling = labelling_of(replace(source, multi_label=several), model.fields, model.classes)
    rows = {kept.numbers[row]: row for row in range(model.summary.training_rows) if kept.texts[row]}
    relabelled = []
    for number, cells in labelling.table.rows() if labelling.label_columns else ():
        if number not in rows or (label := labelling.users_label(number, cells)) is None:
            continue
        learnt = {folded(model.classes[index]) for index in kept.label_sets[rows[number]]}
        readings = [folded_set(label, mark) for mark in ";,|"] if several else [{folded(label)}]
        if learnt not in readings:
            relabelled.append(rows[number])
    if not relabelled:
        return model
    warn(
        f"You have changed {counted(len(relabelled), 'label')} in {labelling.table.path} since "
        f"this model was fitted, the first in row {kept.numbers[relabelled[0]]}. Fit again, since "
        "the model and its figures still rest on the old labels."
    )
    return replace(model, kept_rows=Deferred.of(replace(kept, relabelled=relabelled)))
