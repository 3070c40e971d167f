"""Random edits between fills: no guess becomes a label and no label changes, or fill refuses.

HISTORY_SEEDS=0:2000 runs that range of sequences. One in 50 of them goes through LibreOffice.
"""

import copy
import os
import random
import shutil
import subprocess
from collections import Counter

import pandas as pd
import pytest

import autoseq
from autoseq._training.settings import Settings
from edited_sheet import WORDS, Sheet
from labelling import driven

# A class that was renamed twice, and moves that a rename or deleted rows disguise.
KNOWN_HARD = [389, 402, 1223, 1615]
SEEDS = [*range(1, 3), *KNOWN_HARD]
if asked := os.environ.get("HISTORY_SEEDS"):
    SEEDS = range(*map(int, asked.split(":")))
SOFFICE = os.environ.get("SOFFICE") or shutil.which("soffice")
ORDINARY = [
    *[Sheet.review] * 3,
    *[Sheet.sort, Sheet.add_rows, Sheet.delete_rows, Sheet.paste],
    *[Sheet.rename_class, Sheet.rename_column, Sheet.edit_text],
]
DAMAGING = [Sheet.sort_some_columns, Sheet.shift_some_cells]

pytestmark = pytest.mark.filterwarnings("ignore::autoseq.AutoSeqWarning")


class Work:
    """A user's weeks with one table."""

    def __init__(self, seed, folder, estimator):
        self.dice, self.folder, self.estimator = random.Random(seed), folder, estimator
        self.sheet, self.steps = Sheet(self.dice), []
        self.uses_libreoffice = seed % 50 == 0 and SOFFICE

    def saved(self):
        suffix = self.dice.choice([".csv", ".csv", ".xlsx", ".jsonl"])
        path = self.folder / f"{len(self.steps)}{'.xlsx' if self.uses_libreoffice else suffix}"
        self.sheet.save(path)
        self.steps.append(path.name)
        if self.uses_libreoffice:
            profile = f"-env:UserInstallation={(self.folder / 'profile').as_uri()}"
            options = ["--headless", "--convert-to", "xlsx", "--outdir", self.folder / "again"]
            subprocess.run([SOFFICE, profile, *options, path], check=True, capture_output=True)
            (self.folder / "again" / path.name).replace(path)
        elif suffix == ".csv" and self.dice.random() < 0.5:
            pd.read_csv(path).to_csv(path, index=False)
        return path

    def fill(self, tasks, may_refuse, earlier=None, required=None, titles=None):
        """Return whether the table was filled."""
        sheet, path = self.sheet, self.saved()
        titles, before = titles or dict(sheet.titles), path.read_bytes()
        required = required or {task: sheet.required(task) for task in tasks}
        options = {"text": titles["text"], "label": [titles[task] for task in tasks]}
        if earlier:
            options |= {"earlier": earlier, "id": self.dice.choice([None, "id"])}
        try:
            autoseq.fill(path, path, self.estimator, check=self.dice.choice([0, 0, 5]), **options)
        except autoseq.AutoSeqError:
            if not may_refuse:
                raise
            assert path.read_bytes() == before
            return False
        self.take_in(path, tasks, titles, required)
        return True

    def take_in(self, path, tasks, titles, required):
        sheet = self.sheet
        sheet.load(path, tasks, titles)
        texts = {row["text"] for row in sheet.rows}
        for task in tasks:
            prediction = sheet.added[task]["prediction"]
            unguessed = [row[task] for row in sheet.rows if row[task] and not row[prediction]]
            labels = {(label.text, label.value) for label in unguessed}
            assert labels <= sheet.said[task], "a guess became a label"
            assert {(t, v) for t, v in required[task] if t in texts} <= labels, "a label was lost"
            answers = Counter(text for text, _ in labels)
            guesses = [row for row in sheet.rows if row[prediction]]
            assert all(answers[row["text"]] != 1 for row in guesses), "a guess outranks a person"

    def carry_over(self, may_refuse):
        sheet, tasks = self.sheet, list(WORDS)
        earlier, titles, required = self.saved(), dict(sheet.titles), {}
        for task in tasks:
            answers = Counter(text for text, _ in sheet.required(task))
            # A text that people disagree on is not carried, and nor is an id that they do.
            ids = Counter(row["id"] for row in sheet.rows)
            clear = {row["text"] for row in sheet.rows if ids[row["id"]] == 1}
            required[task] = {
                (t, v) for t, v in sheet.required(task) if answers[t] == 1 and t in clear
            }
        sheet.next_export()
        return self.fill(tasks, may_refuse, earlier, required, titles)

    def use_the_page(self, task, may_refuse):
        sheet, path, dice = self.sheet, self.saved(), self.dice
        titles, required = dict(sheet.titles), sheet.required(task)
        settings = Settings("encoder", sentence_model=self.estimator.sentence_model)
        reading = {"text": titles["text"], "label": titles[task], "output": f"page-{path.name}"}
        try:
            with driven(path, settings=settings, **reading) as page:
                for row in dice.sample(sheet.rows, 3):
                    text, label = row["text"], dice.choice(sheet.classes[task])
                    page.label(text, label)
                    if dice.random() < 0.3:
                        page.undo()
                        continue
                    sheet.said[task].add((text, label))
                    required = {pair for pair in required if pair[0] != text} | {(text, label)}
                assert page.fill() == ""
        except autoseq.AutoSeqError:
            if not may_refuse:
                raise
            return False
        self.take_in(page.output, [task], titles, {task: required})
        return True

    def run(self):
        dice = self.dice
        self.fill(dice.choice([["Topic"], ["Urgency"], list(WORDS)]), may_refuse=False)
        for _ in range(3):
            unedited, is_damaged = copy.deepcopy(self.sheet, {id(dice): dice}), False
            has_pasted = False
            for _ in range(dice.randint(1, 4)):
                edit = dice.choice(DAMAGING if dice.random() < 0.15 else ORDINARY)
                is_damaged |= edit in DAMAGING
                has_pasted |= edit is Sheet.paste
                self.steps.append(edit.__name__)
                edit(self.sheet)
            tasks, way = dice.choice([["Topic"], ["Urgency"], list(WORDS)]), dice.random()
            if is_damaged:  # the damage is to any column, and must not outlast this step
                tasks = list(WORDS)
            # A few pasted rows from before a class was renamed may as well have been reviewed.
            may_refuse = is_damaged or (has_pasted and "rename_class" in self.steps)
            if way < 0.15:
                self.steps.append("carry over")
                is_filled = self.carry_over(may_refuse)
            elif way < 0.3 and not may_refuse:
                self.steps.append("page")
                is_filled = self.use_the_page(tasks[0], may_refuse)
            else:
                is_filled = self.fill(tasks, may_refuse)
            self.steps.append(f"{tasks} {'filled' if is_filled else 'refused'}")
            if not is_filled:
                self.sheet = unedited


@pytest.mark.parametrize("seed", SEEDS)
def test_no_guess_becomes_a_label_and_no_label_changes(encoder, tmp_path, seed, monkeypatch):
    monkeypatch.setenv("AUTOSEQ_CACHE_MB", "8")
    work = Work(seed, tmp_path, encoder())
    try:
        work.run()
    finally:
        print(*work.steps, sep=", ")
