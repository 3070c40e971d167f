"""A spreadsheet that people edit at random, which remembers who said what."""

import copy
from dataclasses import dataclass

from autoseq._data.source import Source
from autoseq._tables.writing import write_table

WORDS = {"Topic": ["cat", "dog", "film"], "Urgency": ["red", "blue"]}
FILLERS = ["it", "was", "the", "enough", "good", "bad"]


@dataclass
class Label:
    """A label cell, and the text that it was given for."""

    value: str
    text: str
    by_person: bool
    # The cell that confirmed it, which must survive for the confirmation to count.
    confirmed_by: object = None


@dataclass(eq=False)
class Confirmation:
    value: str | None


def shown(cell):
    return cell.value if isinstance(cell, Label | Confirmation) else cell


class Sheet:
    def __init__(self, dice):
        self.dice, self.rows, self.ids = dice, [], 0
        # The names of our columns as the user has changed them. The rows use the first names.
        self.titles = {name: name for name in ("id", "text", *WORDS)}
        self.classes = {task: list(words) for task, words in WORDS.items()}
        # For each label column, every (text, label) that a person has ever given.
        self.said = {task: set() for task in WORDS}
        # For each label column that has been filled, its added columns by role.
        self.added = {}
        self.older_rows = []
        for number in range(12):
            self.append(labelled=True, place=number)
        for _ in range(dice.randint(30, 45)):
            self.append(labelled=False)

    def append(self, labelled, place=None):
        dice, self.ids = self.dice, self.ids + 1
        kinds = {
            task: (dice.randrange(6) if place is None else place) % len(words)
            for task, words in WORDS.items()
        }
        words = [WORDS[task][kind] for task, kind in kinds.items()]
        words += dice.choices([*FILLERS, *WORDS["Topic"], *WORDS["Urgency"]], k=3)
        text = f"{' '.join(words)} {self.ids}"
        row = dict.fromkeys(self.titles) | {"id": f"T{self.ids}", "text": text}
        for task, kind in kinds.items() if labelled else ():
            self.give(row, task, self.classes[task][kind])
        self.rows.append(row)

    def give(self, row, task, value):
        row[task] = Label(value, row["text"], by_person=True)
        self.said[task].add((row["text"], value))

    def guessed(self, task):
        """The rows whose guess still stands beside its text."""
        review = self.added[task]["needs_review"]
        return [
            row
            for row in self.rows
            if isinstance(label := row[task], Label)
            and not label.by_person
            and label.text == row["text"]
            and not isinstance(row[review], Confirmation | None)
        ]

    def review(self):
        task = self.dice.choice(list(self.added))
        rows = self.guessed(task)
        for row in self.dice.sample(rows, min(len(rows), self.dice.randint(1, 6))):
            others = [name for name in self.classes[task] if name != row[task].value]
            if self.dice.random() < 0.5:
                self.give(row, task, self.dice.choice(others))
                continue
            mark = Confirmation(self.dice.choice(["ok", "OK", None]))
            self.give(row, task, row[task].value)
            row[self.added[task]["needs_review"]] = row[task].confirmed_by = mark

    def sort(self):
        if self.dice.random() < 0.5:
            self.dice.shuffle(self.rows)
        else:
            column = self.dice.choice(list(self.titles))
            self.rows.sort(key=lambda row: str(shown(row[column])))

    def add_rows(self):
        for _ in range(self.dice.randint(1, 5)):
            self.append(labelled=self.dice.random() < 0.3)
        if self.dice.random() < 0.3:
            repeated = self.dice.choice(self.rows)
            self.rows.append(dict.fromkeys(self.titles) | {"id": None, "text": repeated["text"]})

    def delete_rows(self):
        spare = [row for row in self.rows if not self._is_one_of_the_first(row)]
        for row in self.dice.sample(spare, min(len(spare), self.dice.randint(1, 3))):
            self.rows = [other for other in self.rows if other is not row]

    def paste(self):
        """Copies of some rows, as they are or as they were after an earlier fill."""
        source = self.dice.choice([self.rows, *self.older_rows])
        rows = [r for r in copy.deepcopy(source) if r.keys() == self.titles.keys()]
        self.rows += self.dice.sample(rows, min(len(rows), self.dice.randint(1, 8)))

    def rename_class(self):
        task = self.dice.choice(list(WORDS))
        place = self.dice.randrange(len(self.classes[task]))
        old, new = self.classes[task][place], f"{self.classes[task][place]} two"
        self.classes[task][place], self.older_rows = new, []
        self.said[task] |= {(text, new) for text, value in self.said[task] if value == old}
        is_whole_sheet = task in self.added and self.dice.random() < 0.5
        for row in self.rows:
            if row[task] and row[task].value == old:
                row[task].value = new
            if is_whole_sheet and row[prediction := self.added[task]["prediction"]] == old:
                row[prediction] = new

    def rename_column(self):
        column = self.dice.choice([name for name in self.titles if name != "id"])
        self.titles[column] = f"Column {self.dice.randrange(10**6)}"

    def edit_text(self):
        row = self.dice.choice(self.rows)
        labels = {task: row[task] for task in WORDS if row[task]}
        # If a row with no token keeps the old text, the edit looks just like two swapped cells.
        is_unique = sum(other["text"] == row["text"] for other in self.rows) == 1
        if is_unique and all(label.text == row["text"] for label in labels.values()):
            row["text"] += self.dice.choice([" it", " the"])
            for task, label in labels.items():
                label.text = row["text"]
                if label.by_person:
                    self.said[task].add((label.text, label.value))

    def sort_some_columns(self):
        columns, _ = self._some_columns()
        self._move(columns, self.dice.sample(range(len(self.rows)), len(self.rows)))

    def shift_some_cells(self):
        """As when cells are cut, and inserted further down."""
        columns, looks_like_a_review = self._some_columns()
        count = len(self.rows)
        start, end = sorted(self.dice.sample(range(count + 1), 2))
        if looks_like_a_review:
            start, end = self.dice.randrange(4), count - self.dice.randrange(4)
        order, distance = list(range(count)), self.dice.choice([-2, -1, 1, 2, 3])
        order[start:end] = order[start:end][distance:] + order[start:end][:distance]
        self._move(columns, order)

    def _some_columns(self):
        """Also whether labels or marks move without their texts and tokens.

        A few such cells give just the table that a review would, so those move whole columns.
        """
        names = [name for name in self.titles if name != "id"]
        columns = set(self.dice.sample(names, self.dice.randint(1, len(names) - 1)))
        if self.dice.random() < 0.4:
            columns = set(names[: self.dice.randint(1, len(names) - 1)])
        # Nothing records the labels of a column that was never filled.
        for task in WORDS.keys() - self.added.keys():
            columns = columns | {task} if "text" in columns else columns - {task}
        columns |= {"id"} if "text" in columns else set()
        return columns, any(
            ("text" in columns) == (added["autoseq_history"] in columns)
            for added in self.added.values()
        )

    def _move(self, columns, order):
        moved = [{column: self.rows[place][column] for column in columns} for place in order]
        for row, cells in zip(self.rows, moved, strict=True):
            row.update(cells)

    def _is_one_of_the_first(self, row):
        """These stay, so that every class keeps its labels."""
        return row["id"] is not None and int(row["id"][1:]) <= 12

    def next_export(self):
        """Leave most of the texts, with no labels, and add new ones."""
        kept = [r for r in self.rows if self._is_one_of_the_first(r) or self.dice.random() < 0.7]
        self.titles = {name: self.titles[name] for name in ("id", "text")}
        self.rows = [{"id": row["id"], "text": row["text"]} for row in kept]
        for _ in range(8):
            self.append(labelled=False)

    def required(self, task):
        """The (text, label) pairs that people gave, and that the sheet still holds."""
        cells = [cell for row in self.rows for cell in row.values()]
        texts = {row["text"] for row in self.rows}
        return {
            (label.text, label.value)
            for row in self.rows
            if (label := row[task]) and label.by_person and label.text in texts
            if label.confirmed_by is None or any(cell is label.confirmed_by for cell in cells)
        }

    def save(self, path):
        rows = [[shown(row[column]) for column in self.titles] for row in self.rows]
        write_table(path, list(self.titles.values()), rows)

    def load(self, path, tasks, titles):
        """Take in a table in which these `tasks` were just filled. `titles` name their columns."""
        table, before = Source(path).open(), self.rows
        for task in tasks:
            self.titles.setdefault(task, titles[task])
        new = table.columns[len(self.titles) :]
        if len(before[0]) < len(self.titles):  # the label columns were added too
            self.titles = {name: self.titles[name] for name in ("id", "text")}
            new, self.added, self.older_rows = table.columns[2:], {}, []
        self.titles = dict(zip(self.titles, table.columns, strict=False))
        for title in new:
            task = next((task for task in tasks if title == titles[task]), None)
            self.titles[task or f"added {len(self.titles)}"] = title
            for role in ("prediction", "needs_review", "autoseq_history"):
                for task in tasks if title.endswith(role) else ():
                    if title in (role, f"{titles[task]}_{role}"):
                        self.added.setdefault(task, {})[role] = list(self.titles)[-1]
        self.rows = [
            {
                key: None if cell == "" else cell
                for key, cell in zip(self.titles, cells, strict=True)
            }
            for _, cells in table.rows()
        ]
        for row, old in zip(self.rows, before, strict=True):
            for task in WORDS:
                if task not in tasks:
                    roles = [task, *self.added.get(task, {}).values()]
                    # The other task's cells must come back as they were.
                    assert all(_alike(row[role], shown(old[role])) for role in roles)
                    row.update({role: old[role] for role in roles})
                elif row[task] is not None:
                    token = row[self.added[task]["autoseq_history"]]
                    row[task] = Label(row[task], row["text"], by_person=token[2] in "up")
        self.older_rows.append(copy.deepcopy(self.rows))


def _alike(cell, before):
    return str(cell).lower() == str(before).lower() or (cell in (None, "") and before is None)
