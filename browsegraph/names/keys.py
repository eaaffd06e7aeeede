"""The file of topic words that --keys names, matched to the model's topics."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from browsegraph.core.errors import InputError, notice
from browsegraph.core.limits import Limits
from browsegraph.core.text import counted, listed, shown
from browsegraph.core.titles import number_in
from browsegraph.metadata.side_files import (
    Sheet,
    Side,
    read_sheet,
)
from browsegraph.names import key_text
from browsegraph.names.words import Reading, Words, table_readings

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Keys:
    """The file of --keys, which lists each topic's words.

    It is read by one rule: find where the topics' ids stand, and take the words that go with them.
    Every way to read the file is tried, and the best is chosen here.
    """

    name: str
    sheet: Sheet | None = None
    value: Any = None  # lists and dicts, from the caller or from JSON

    def topics(
        self,
        ids: Sequence[str] | None,
        *,
        all_known: bool = True,
        unnamed: bool = False,
        left_out: Sequence[str] = (),
    ) -> dict[str, Words]:
        """The words of each of `ids`, or of each topic that the file has.

        `all_known` says that the model has no topics but `ids` and `left_out`. `unnamed` says that
        the ids only count the matrix's columns, so that the file may count from 1.
        """
        every_id = [*(ids or ()), *left_out]
        reading = self._best_reading(every_id)
        topics = reading.topics
        if ids is None:
            return topics
        if reading.in_order:
            topics = self._matched_by_order(list(topics.values()), every_id, all_known=all_known)
        elif unnamed and set(topics) == {str(i + 1) for i in range(len(every_id))}:
            remark = "numbers the topics from 1: its topic 1 is topic 0 here."
            notice(f"{self.name} {remark}", shared=f"The file of topic words {remark}")
            topics = {str(int(topic) - 1): words for topic, words in topics.items()}
        may_omit_topics = any(words.label for words in topics.values())  # as Labeled LDA does
        found = joined(
            ids,
            topics,
            self.name,
            all_known=all_known,
            left_out=left_out,
            complete=not may_omit_topics,
        )
        return {id_: words or Words([]) for id_, words in zip(ids, found, strict=True)}

    def _readings(self, ids: Collection[str]) -> list[Reading]:
        """Every way to read the file: as MALLET's, as a table or as printed text."""
        if self.sheet is None:
            return key_text.object_readings(self.value, ids)
        text = b"".join(self.sheet.text()).decode()
        as_mallet = key_text.from_mallet(text)
        if as_mallet:
            return as_mallet
        lines = key_text.lines_of(text)
        try:
            rows = key_text.columns_in(lines) or list(self.sheet.rows())
        except InputError:  # printed text need not close its quote marks
            as_printed = key_text.printed_readings(lines)
            if not as_printed:
                raise
            return as_printed
        as_table = table_readings(rows, ids)
        has_ids = any(not reading.in_order for reading in as_table)
        if has_ids:
            return as_table
        return key_text.printed_readings(lines) or as_table

    def _best_reading(self, ids: Sequence[str]) -> Reading:
        """The likeliest way to read the file, with a notice if another is as likely."""

        def merit(reading: Reading) -> tuple[bool, ...]:
            """A topic never lists a word twice, which usually tells rows from columns."""
            has_every_topic = len(reading.topics) == len(ids) if ids else reading.is_run
            return reading.says_topic, not reading.repeats, has_every_topic, reading.has_lists

        def preference(reading: Reading) -> tuple[bool, ...]:
            return *merit(reading), not reading.by_default, reading.where == "row"

        readings = [
            reading for reading in self._readings(set(ids)) if reading.certain or reading.has_words
        ]
        if not readings:
            raise InputError(
                f"{self.name} holds no topic words that browsegraph can tell apart. --keys takes "
                'each topic once, with its words, as in "0,war army navy". For a table of your '
                "own names, use --labels."
            )
        best = max(readings, key=preference)
        has_rival = any(
            other.where != best.where and merit(other) == merit(best) for other in readings
        )
        if has_rival or (best.where == "column" and best.in_order):
            topic, words = next(iter(best.topics.items()))
            notice(
                f"{self.name} does not say which way its topics run. Took each {best.where} as "
                f"a topic, so that {topic} is {listed(words.words[:3])}. If that is wrong, head "
                'the topics "Topic 0", "Topic 1" and so on.',
                shared=f"The file of topic words is unclear; each {best.where} was taken as a "
                "topic.",
            )
        if best.remark:
            notice(
                f"{self.name} {best.remark}",
                shared="Only part of the file of topic words was used.",
            )
        return best

    def _matched_by_order(
        self, lists: list[Words], ids: list[str], *, all_known: bool
    ) -> dict[str, Words]:
        """Each topic's words, from lists that have no ids and stand in the order of the topics."""
        numbers = [number for number in map(number_in, ids) if number is not None]
        if len(set(numbers)) < len(ids):  # the ids are not numbered, so their places must do
            numbers = list(range(len(ids))) if all_known else []
        if numbers:
            first, last = min(numbers), max(numbers)
            has_each_once = first in (0, 1) and len(lists) == len(ids) == last - first + 1
            has_unused_topics = not all_known and first == 0 and last < len(lists)
            if has_each_once or has_unused_topics:
                return {
                    id_: lists[number - first] for id_, number in zip(ids, numbers, strict=True)
                }
        raise InputError(
            f"{self.name} has {counted(len(lists), 'list')} of words with no topic numbers, and "
            f"the matrix has {counted(len(ids), 'topic')} ({listed(ids, 5)}). Check that both "
            "come from the same model, and start each list with its topic's number."
        )


def read_keys(
    given: Any, limits: Limits, sheet: str | int | None = None, encoding: str | None = None
) -> Keys:
    """Open --keys. How to read it is decided later, once the model's topics are known."""
    if isinstance(given, Mapping | list | tuple) or hasattr(type(given), "tolist"):
        return Keys("keys", value=given)
    opened = read_sheet(Side(given, "--keys", sheet, encoding), limits)
    value = key_text.parsed_object(b"".join(opened.text()), opened.name, limits)
    if value is None:
        return Keys(opened.name, sheet=opened)
    return Keys(opened.name, value=value)


def joined(
    wanted: Sequence[str],
    entries: dict[str, Entry],
    name: str,
    *,
    all_known: bool,
    left_out: Sequence[str] = (),
    complete: bool = False,
) -> list[Entry | None]:
    """Each wanted topic's entry in the file `name`, or None if it has none.

    `all_known` says that the model has no topics but `wanted` and `left_out`, so that any other
    in the file is a mistake. `complete` says that each wanted topic must have an entry.
    """
    ids = [*wanted, *left_out]
    # BERTopic lists its outliers as topic -1, which has no column.
    entries = {id_: entry for id_, entry in entries.items() if id_ != "-1" or id_ in ids}
    model_keys, file_keys = _join_keys(ids, list(entries), all_known=all_known)
    by_key = dict(zip(file_keys, entries.values(), strict=True))
    found = [by_key.get(key) for key in model_keys[: len(wanted)]]

    known = set(model_keys)
    strays = [id_ for id_, key in zip(entries, file_keys, strict=True) if key not in known]
    unmatched = {str(key) for key in known.symmetric_difference(by_key)}
    is_off_by_one = len(strays) == 1 and unmatched == {"0", str(len(ids))}
    has_number_twice = len(by_key) < len(entries)
    advice = "Check that both come from the same model and are numbered alike."
    if len(strays) == len(entries) or has_number_twice:
        problem = "matches no topic"
    elif strays and (all_known or is_off_by_one):
        problem = f"has topic {shown(strays[0])}, which the matrix lacks"
        if None not in found:
            advice = f"If that is a stray row, delete it. {advice}"
    elif complete and None in found:
        problem = f"has no topic {wanted[found.index(None)]}"
    else:
        return found
    raise InputError(
        f"{name} {problem}. It lists {listed(entries, 5)} and the matrix has {listed(ids, 5)}. "
        f"{advice}"
    )


def _join_keys(
    model_ids: list[str], file_ids: list[str], *, all_known: bool
) -> tuple[Sequence[str | int], Sequence[str | int]]:
    """What the model's topics and the file's are compared by.

    That is their ids or, where no id matches, the numbers in them: `Topic_7` is topic 7.
    """
    if not set(file_ids).isdisjoint(model_ids):
        return model_ids, file_ids
    file_numbers = list(map(_number_or_id, file_ids))
    model_numbers = list(map(_number_or_id, model_ids))
    if len(set(model_numbers)) < len(model_ids):  # the numbers do not tell the topics apart
        return model_ids, file_numbers
    if all_known and model_numbers == model_ids:  # the ids hold no numbers, so their places count
        return range(len(model_ids)), file_numbers
    return model_numbers, file_numbers


def _number_or_id(id_: str) -> str | int:
    number = number_in(id_)
    return id_ if number is None else number
