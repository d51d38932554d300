"""Read a card's sentences, and recount them from the raw table with pandas.

It uses none of hilad's explaining or typing. From the session it takes only the verdicts, the
values of history and text columns, and, where a sentence says that it speaks of a sample, which
rows those are. A sentence that it cannot parse counts as false.
"""

import re

import numpy as np
import pandas as pd
from scipy.stats import binom

GAPS = {"", "?", "na", "n/a", "nan", "null"}
TALLY = r"in (?P<hits>[\d,]+) of (?P<count>[\d,]+) (such )?(?P<sampled>sampled )?rows"
GIVEN = r"( given that (?P<given>.+?)| (?P<nearest>among those otherwise most like it))?"
SIDE = r"(this (?P<side>high|low|late|early)|(but )?(?P<near>.+?))"
FORMS = {
    "labels": r"(?P<hits>[\d,]+) of (?P<count>[\d,]+) (?P<other>other )?labelled rows with "
    r"(?P<range>.+) are anomalies, against (?P<rest_hits>[\d,]+) of the remaining (?P<rest>[\d,]+)",
    "gap": rf"(?P<how>has a value|missing or unreadable) {TALLY}{GIVEN}",
    "level": rf"{TALLY}{GIVEN}(; the commonest is (?P<level>.+), in (?P<most>[\d,]+))?",
    "number": rf"usually (?P<usual>.+?){GIVEN}; {SIDE} {TALLY}(?P<filled> with a value)?",
}
UNLIKELY = 1e-7  # of a sample's count, were the sample fair


class FalseStatement(Exception):
    pass


def require(truth, what):
    if not truth:
        raise FalseStatement(what)


def _folded(text):
    text = str(text).strip().casefold()
    return np.nan if text in GAPS else text.lstrip("0") or "0" if text.isdigit() else text


def _seconds(times):
    return (times - pd.Timestamp(0)) / pd.Timedelta(seconds=1)


class Values:
    """One column: numbers, times as seconds, or levels in one spelling. Gaps are NaN."""

    def __init__(self, cells, kind=None):
        self.cells, self.kind = cells.reset_index(drop=True), kind
        self.values = self.cells if kind else self._typed(self.cells)

    def _typed(self, cells):
        self.kind = "number"
        if cells.dtype == np.float32:  # as it is printed: 0.1, not 0.10000000149
            return cells.astype(str).astype(float)
        if cells.dtype.kind in "fiu":
            return cells
        if cells.dtype.kind != "M":
            texts = cells.map(_folded, na_action="ignore")
            numbers = pd.to_numeric(cells.where(texts.notna()), errors="coerce")
            if cells.dtype.kind != "b" and numbers.count() >= 0.9 * texts.count():
                return numbers
            # 2005-06-03-15.42.50, as Db2 writes it
            cells = cells.replace(r"^(\S{10})-(\d\d)\.(\d\d)\.", r"\1 \2:\3:", regex=True)
            dated = cells.dropna().astype(str).str.match(r"\d{4}[-.]\d\d[-.]\d\d( |$)")
            if not dated.mean() >= 0.9:
                self.kind = "level"
                return texts
        self.kind = "time"
        return _seconds(pd.to_datetime(cells, errors="coerce", format="ISO8601"))

    def read(self, text):
        if text in ("missing", "missing or unreadable"):
            return np.nan
        if self.kind == "level":
            return _folded(text)
        if self.kind == "clock":
            return pd.Timedelta(text + ":00" * (text.count(":") == 1)).total_seconds()
        return _seconds(pd.Timestamp(text)) if self.kind == "time" else pd.to_numeric(text)

    def equal(self, value):
        return self.values.isna() if pd.isna(value) else self.values == value

    def within(self, text):
        """Which rows have a value, or lie in a range, that is written so."""
        if self.kind == "level" or " to " not in text:
            return self.equal(self.read(text))
        return self.values.between(*map(self.read, text.split(" to ")))


class Recount:
    """`raw` has the session's rows in order of id. `key` is a column that tells them apart."""

    def __init__(self, session, raw, key=None):
        self._session, self._raw, self._key = session, raw.reset_index(drop=True), key
        self._given = {}

    def faults(self, card):
        """What is false on a card, as text."""
        checks = [(str(r), self._reason, (card, index)) for index, r in enumerate(card.reasons)]
        checks += [(card.why, self._why, (card,))] if card.why or not card.reasons else []
        checks += [(f"typical {c.name}", self._typical, (c,)) for c in card.columns[:12]]
        found = []
        for text, check, arguments in checks:
            try:
                check(*arguments)
            except FalseStatement as error:
                found.append(f"row {card.id}: {text}: {error}")
        return found

    def _column(self, name, row=None):
        if name in self._raw:
            if name not in self._given:
                self._given[name] = Values(self._raw[name])
            return self._given[name]
        part = re.fullmatch(r"(time|weekday)\((.+)\)", name)
        if part and part[2] in self._raw:
            seconds = self._column(part[2]).values
            if part[1] == "time":
                return Values(seconds % 86_400, "clock")
            return Values(pd.to_datetime(seconds, unit="s").dt.strftime("%a").str.lower(), "level")
        held, own = self._session.evidence(), self._session.derived_rows(row)
        values = pd.Series(np.nan, self._raw.index, object)
        for ids, table in (self._sample_ids(), held.typical), (held.ids, held.table), ([row], own):
            if table.schema[name].kind == "category":
                codes, levels = table.categories(name)
                values[ids] = np.array([*map(_folded, levels), np.nan], object)[codes]
            else:
                values[ids] = table.numbers(name)
        if own.schema[name].kind == "category":
            return Values(values, "level")
        return Values(values.astype(float), "clock" if own.schema[name].clock else "number")

    def _sample_ids(self):
        held = self._session.evidence()
        if held.typical is held.table:
            return held.ids
        keys = held.typical.rows.to_arrow()[self._key].to_pylist()
        return pd.Index(self._raw[self._key]).get_indexer(keys)

    def _reason(self, card, index):
        reason, row = card.reasons[index], card.id
        name, text = reason.column, reason.typical
        self._cell(self._column(name, row), row, reason.shown, name in self._raw)
        for prefix, part in ("by time of day: ", "time"), ("by weekday: ", "weekday"):
            if text.startswith(prefix) and name in self._raw:
                name, text = f"{part}({name})", text.removeprefix(prefix)
        column = self._column(name, row)
        if shown := re.search(r" \((\w{3})\)$", reason.shown) if "weekday(" in name else None:
            require(column.values[row] == shown[1].lower(), "another weekday")
        if name not in self._raw:  # what a derived column means is no count
            text = re.sub(r"^(?!usually)[a-z][^:;\d]+: ", "", text)
        if stray := re.match(r"not (a number|a time|true or false): ", text):
            require(pd.isna(column.values[row]), "the cell can be read")
            text = text[stray.end() :]
        matches = ((form, re.fullmatch(pattern, text, re.S)) for form, pattern in FORMS.items())
        form, said = next(((form, m.groupdict()) for form, m in matches if m), (None, None))
        require(form, "cannot be parsed")
        for number in {"hits", "count", "most", "rest", "rest_hits"} & set(said):
            said[number] = said[number] and int(said[number].replace(",", ""))
        require(reason.count == said["count"] + said.get("rest", 0), "another count is given")
        counted = self._session.explain(row).counted[index]
        if form == "labels":
            self._labels(column, row, said, self._session.ids[counted.positions])
        else:
            self._counts(form, column, row, said, self._sample_ids()[counted.positions], name)

    def _cell(self, column, row, shown, given):
        value, cell = column.values[row], column.cells[row]
        if shown == "missing":
            require(pd.isna(cell) or pd.isna(_folded(cell)), f"the cell is {cell!r}")
        elif pd.isna(value) or column.kind == "level":
            require(shown.casefold() == str(cell).strip().casefold(), f"the cell is {cell!r}")
        else:
            typed = given and float(f"{value:.12g}") == value
            error = 0 if typed else (1e-5 if given else 5.1e-3) * abs(value)
            read = column.read(re.sub(r" \(\w{3}\)$", "", shown))
            require(read == value or abs(read - value) <= error, f"the cell is {cell!r}")

    def _counts(self, form, column, row, said, listed, name):
        values, own = column.values, column.values[row]
        group = pd.Series(values.index < self._session.arrived)
        if said["given"]:
            group &= self._like(said["given"], row)
        known = group & values.notna() if form == "number" else group
        if said["nearest"]:
            self._nearest(row, listed, name)
        elif not said["sampled"]:
            require(set(listed) == set(np.flatnonzero(known)), "other rows are listed")
            require(form != "number" or bool(said["filled"]) != known.equals(group), "gaps unsaid")
        require(known[listed].all() and len(set(listed)) == said["count"], "other rows are counted")
        require(said["count"] >= 20, "too few rows")
        if form == "number":
            hits = self._number(column, own, said, listed)
        elif form == "gap" or (pd.isna(own) and column.kind != "level"):
            filled = said.get("how") == "has a value"
            require(pd.notna(own) == filled, "untrue of the row")
            hits = values.notna() == filled
            if "how" not in said:
                cells = column.cells[listed][hits[listed]]
                require(cells.map(_folded, na_action="ignore").isna().all(), "some have text")
        else:
            hits, counts = column.equal(own), values[listed].value_counts(dropna=False)
            commonest = column.equal(column.read(said["level"] or ""))[listed].sum()
            require(commonest == said["most"] == counts.max(), "another level is commonest")
            require(said["hits"] <= said["most"] / 2, "the level is not rare")
        require(hits[listed].sum() == said["hits"], f"{hits[listed].sum()} rows are so")
        require(said["hits"] <= 0.1 * said["count"] + 1, "it does not set the row apart")
        if said["sampled"] and not said["nearest"] and name in self._raw:
            drawn = binom(said["count"], hits[known].mean())
            fair = min(drawn.cdf(said["hits"]), drawn.sf(said["hits"] - 1)) > UNLIKELY
            require(fair, "the sample is unlike the table")

    def _number(self, column, own, said, listed):
        usual = column.within(said["usual"])
        require(usual[listed].mean() >= 0.9, f"only {usual[listed].mean():.0%} are in that range")
        ends = [column.read(end) for end in said["usual"].split(" to ")]
        if said["near"]:
            low, high = map(column.read, said["near"].split(" to "))
            require(low <= own <= high, "the value is not in that stretch")
            return column.within(said["near"])
        above = said["side"] in ("high", "late")
        require(own > ends[-1] if above else own < ends[0], "the value is among the usual ones")
        return column.values >= own if above else column.values <= own

    def _like(self, given, row):
        names = [
            n for n in self._session.derived_table.schema.names if given.startswith(f"{n} is ")
        ]
        require(names, "no such column")
        name = max(names, key=len)
        like = self._column(name, row).within(given.removeprefix(f"{name} is "))
        require(like[row], f"{name} is otherwise in this row")
        return like

    def _distances(self, row, without=None):
        """By ranks, which hilad does not go by. None where it also goes by text or history."""
        schema = self._session.derived_table.schema
        if any(c.derivation and not c.derivation.part for c in schema.columns):
            return None
        total = 0
        for name in (c.name for c in schema.learned if c.name != without):
            column = self._column(name, row)
            ranks = None if column.kind == "level" else column.values.rank(pct=True).fillna(-0.5)
            total += ~column.equal(column.values[row]) if ranks is None else abs(ranks - ranks[row])
        return total

    def _nearest(self, row, listed, name):
        if (distances := self._distances(row, name)) is not None:
            require(distances[listed].mean() <= distances.mean(), "they are no more like it")

    def _labels(self, column, row, said, listed):
        verdicts = pd.Series({verdict.id: verdict.anomaly for verdict in self._session.labels})
        require(bool(said["other"]) == (row in verdicts), "the row's own verdict")
        verdicts = verdicts.drop(row, errors="ignore")
        require(set(listed) == set(verdicts.index), "other rows are listed")
        same = said["range"] == "the same"
        like = column.equal(column.values[row]) if same else column.within(said["range"])
        require(like[row], "the row is not in that range")
        own, rest = verdicts[like[verdicts.index]], verdicts[~like[verdicts.index]]
        counts = own.sum(), len(own), rest.sum(), len(rest)
        wanted = said["hits"], said["count"], said["rest_hits"], said["rest"]
        require(counts == wanted, f"the counts are {counts}")
        require(own.mean() > rest.mean() + 0.1, "no different from the labels at large")

    def _why(self, card):
        row, finds = card.id, {v.id for v in self._session.labels if v.anomaly} - {card.id}
        require(card.why and not card.reasons, "either reasons or a sentence")
        start, _, text = card.why.partition(". ")
        if start == "Nothing stands out":
            context = self._session.derivers.context
            plain = () if context.series is not None else self._session.schema.encoded
            for name in {c.name for c in plain} - {*context.entities, *context.timed}:
                self._ordinary(self._column(name), row, name)
        else:
            require(start == "Too few rows show what is usual" and len(self._raw) < 20, "rows")
        if said := re.fullmatch(r"It shares its (.+) with row (\d+), an anomaly\.", text):
            values = self._column(said[1]).values
            require(int(said[2]) in finds and values[row] == values[int(said[2])], "not shared")
        elif said := re.fullmatch(r"It is like row (\d+), an anomaly\.", text):
            require(int(said[1]) in finds, "that row is no anomaly")
            if (distances := self._distances(row)) is not None:
                require(distances[int(said[1])] <= distances.quantile(0.75), "it is unlike it")
        elif text == "It is like no anomaly found so far, so asking about it explores.":
            require(finds, "none has been found")
            if (distances := self._distances(row)) is not None:
                require(distances[list(finds)].min() > 0.2 * distances.median(), "one is like it")
        else:
            unknown = r"No (other )?anomaly is known yet, so asking about it explores\."
            require(re.fullmatch(unknown, text) and not finds, "anomalies are known")

    def _ordinary(self, column, row, name):
        values, own = column.values[: self._session.arrived], column.values[row]
        if column.kind == "level" or pd.isna(own):
            lone = column.equal(own).sum() == 1 and len(values) > 1000
            require(not (lone and (pd.isna(own) or values.nunique() < 10)), f"{name} does")
        else:
            low, high = values.quantile([0.001, 0.999])
            require(low - (high - low) <= own <= high + (high - low) or low == high, f"{name} does")

    def _typical(self, cell):
        if cell.typical is None:
            return
        column = self._column(cell.name)
        values, typical = column.values[: self._session.arrived], column.read(cell.typical)
        if column.kind == "level" or pd.isna(typical):
            share = (
                column.equal(typical)[values.index].sum() / values.value_counts(dropna=False).max()
            )
            require(share > 0.7, f"{cell.typical} is not the commonest")
        else:
            low, high = values.quantile(0.42, "lower"), values.quantile(0.58, "higher")
            slack = 1e-5 * abs(typical)
            require(low - slack <= typical <= high + slack, f"{cell.typical} is not the median")
