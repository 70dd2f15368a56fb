"""Typed answers."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from ..._core.errors import ConfigError
from ..._core.model import schema_in_words
from ..._core.text import one_line
from ..._values.schemas import explain, impossibility, tidy_schema
from .habits.drafts import Draft, drafts_in, without_thought
from .habits.fitting import Fitter, admits, fields_of, is_wrapper
from .habits.json_text import EXACT, UNREADABLE, exact_dumps, unfenced
from .habits.unions import Members, untagged_twins

_DATES = ("date", "date-time", "time")
_FIX = "Give a pydantic model, a dataclass, or a type such as int, list[str] or Literal['a', 'b']."


class InvalidAnswer(Exception):
    pass


class OutputType:
    def __init__(self, kind: Any) -> None:
        import pydantic

        shown = f"output={kind.__name__ if isinstance(kind, type) else one_line(repr(kind), 80)}"
        if isinstance(kind, dict | list | tuple | set | pydantic.BaseModel):
            raise ConfigError(f"{shown} is a value or a schema, and not a type. {_FIX}")
        try:
            self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(kind)
            schema = tidy_schema(kind)
            self._guide = tidy_schema(kind, as_guide=True)
        except Exception as error:  # pydantic has many ways to fail on what is no type
            why = one_line(str(error).partition(". ")[0].partition("\n")[0], 160)
            raise ConfigError(f"{shown} has no JSON form ({why}). {_FIX}") from error
        self._members = Members(kind)
        self._members.add_tags(schema)
        if problem := impossibility(schema) or untagged_twins(schema):
            raise ConfigError(f"No answer can match {shown}: {problem}.")
        self._forms = Fitter(self._guide, EXACT).forms(self._guide)
        # Providers want an object with named fields at the root.
        self.is_wrapped = "properties" not in schema
        if self.is_wrapped:
            definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
            fields = {"properties": {"value": schema}, "required": ["value"]}
            schema = {"type": "object", **fields, **definitions}
        self.schema = schema
        self.instructions = schema_in_words(schema)

    def parse(self, text: str, *, is_cut: bool = False) -> Any:
        """Of several drafts the last must be valid, and the valid ones must agree."""
        text = without_thought(text)
        drafts = list(drafts_in(text))
        is_whole = len(drafts) == 1 and drafts[0].text == unfenced(text).strip()
        if is_cut and not (is_whole and isinstance(drafts[0].value, dict | list)):
            raise InvalidAnswer("the output limit cut it short, so it must be shorter")
        if not is_whole:
            meant = [self._may_be_meant(each) for each in drafts]
            first = meant.index(True) if any(meant) else len(drafts)
            drafts = [
                each
                for each, is_meant in zip(drafts[first:], meant[first:], strict=True)
                if is_meant or self._may_correct(each)
            ]
        if not drafts:
            return self._without_json(text)
        answer = self._read(drafts[-1])
        for draft in drafts[:-1]:
            with contextlib.suppress(InvalidAnswer):
                if self._read(draft) != answer:
                    break
        else:
            return answer
        raise InvalidAnswer("it holds more than one answer, and must hold only the final one")

    def read(self, value: Any) -> Any:
        """One answer of several in a reply, as `EXACT` decoded it, and without the wrapper."""
        return self._read(Draft("", {"value": value} if self.is_wrapped else value))

    @property
    def may_be_a_number(self) -> bool:
        return any(admits(form, 1) for form in self._forms)

    def _may_be_meant(self, draft: Draft) -> bool:
        """Not the schema said back, nor a number or a list within a remark."""
        if draft.value == self.schema:
            return False
        if draft.text.startswith("{"):
            return draft.text != "{}" or draft.stands_alone
        holds_object = "{" in draft.text
        fits = draft.problem or any(admits(form, draft.value) for form in self._forms)
        return holds_object or bool(draft.stands_alone and fits)

    def _may_correct(self, draft: Draft) -> bool:
        """A list in a remark after the answer, as in "or rather [1, 3]", but no citation."""
        if not isinstance(draft.value, list) or re.fullmatch(r"\[\d*\]", draft.text):
            return False
        with contextlib.suppress(InvalidAnswer):
            self._read(draft)
            return True
        return False

    def _without_json(self, text: str) -> Any:
        """A choice or a date may come without its quotes."""
        if text in ("NaN", "Infinity", "-Infinity"):  # pydantic takes them, and stores a null
            raise InvalidAnswer(f"{text} is not a JSON value")
        word = unfenced(text).strip().removesuffix(".").strip("`*")
        texts = [form for form in self._forms if admits(form, word)]
        if texts and all("enum" in f or "const" in f or f.get("format") in _DATES for f in texts):
            with contextlib.suppress(InvalidAnswer):
                return self._validated(self._adapter, json.dumps(word))
        return self._validated(self._adapter, text)

    def _read(self, draft: Draft) -> Any:
        if draft.problem:
            raise InvalidAnswer(draft.problem)
        first: InvalidAnswer | None = None
        for value in self._readings(draft.value):
            try:
                return self._fitted(value)
            except InvalidAnswer as problem:
                first = first or problem
        assert first is not None
        raise first

    def _readings(self, value: Any) -> Iterator[Any]:
        """Inside the wrapper that the schema asks for, or that the model made up, and as it is."""
        if self.is_wrapped and isinstance(value, dict):
            takes_objects = any(admits(form, value) for form in self._forms)
            has_fields = any(fields_of(form) for form in self._forms)
            is_inside = has_fields and isinstance(value.get("value"), dict)
            # Beside a null, the answer may be under the other name.
            has_remarks = is_inside or (not takes_objects and value.get("value") is not None)
            if "value" in value and (len(value) == 1 or has_remarks):
                yield value["value"]
                if not any("value" in fields_of(form) for form in self._forms) and not is_inside:
                    return
            elif len(value) == 1 and not takes_objects:
                ((name, inner),) = value.items()
                # Objects show by their fields what they are. Texts under "errors" would not.
                holds_objects = isinstance(inner, list) and set(map(type, inner)) == {dict}
                if is_wrapper(name) or holds_objects:
                    yield from self._readings(inner)
        yield value

    def _fitted(self, value: Any) -> Any:
        try:
            member, value = self._members.meant(value)
            if member is None and self._members:  # it may be inside a wrapper
                member, value = self._members.meant(
                    Fitter(self._guide, EXACT).fit(value, self._guide)
                )
        except LookupError as ambiguity:
            raise InvalidAnswer(*ambiguity.args) from None
        adapter, guide = (member.adapter, member.guide) if member else (self._adapter, self._guide)
        fitter = Fitter(guide, EXACT)
        try:
            text = exact_dumps(fitter.fit(value, guide))
        except UNREADABLE as error:
            raise InvalidAnswer(f"Invalid JSON: {error}") from None
        answer = self._validated(adapter, text)
        if fitter.losses:
            raise InvalidAnswer(fitter.losses[0])
        return answer

    def _validated(self, adapter: Any, text: str, **options: bool) -> Any:
        import pydantic

        try:
            return adapter.validate_json(text, **options)
        except pydantic.ValidationError as error:
            raise InvalidAnswer(explain(error)) from None

    def to_json(self, value: Any) -> Any:
        data = self._adapter.dump_python(value, mode="json", by_alias=True, warnings=False)
        return self._members.tagged(value, data)

    @property
    def cells_schema(self) -> dict[str, Any]:
        """Of what `to_cells` gives."""
        from pydantic.json_schema import GenerateJsonSchema

        class NamingDecimals(GenerateJsonSchema):
            def decimal_schema(self, schema: Any) -> dict[str, Any]:
                return super().decimal_schema(schema) | {"format": "decimal"}

        return self._adapter.json_schema(
            by_alias=False, mode="serialization", schema_generator=NamingDecimals
        )

    @property
    def fields(self) -> list[str] | None:
        """The names in `to_cells`, or None if an answer is one value."""
        if self.is_wrapped:
            return None
        schema = self.cells_schema
        if "$ref" in schema:  # a type that holds itself
            schema = schema["$defs"][schema["$ref"].rpartition("/")[2]]
        return list(schema["properties"]) if "properties" in schema else None

    def to_cells(self, value: Any) -> Any:
        data = self._adapter.dump_python(value, mode="json", by_alias=False, warnings=False)
        return self._members.tagged(value, data)

    @property
    def input_schema(self) -> dict[str, Any]:
        """Of what `from_cells` takes."""
        return self._adapter.json_schema(by_alias=False)

    def from_cells(self, cells: Any) -> Any:
        """A person's answer, which is taken as it is written. Raises `InvalidAnswer`."""
        try:
            member, cells = self._members.meant(cells)
        except LookupError as ambiguity:
            raise InvalidAnswer(*ambiguity.args) from None
        adapter = member.adapter if member else self._adapter
        return self._validated(adapter, json.dumps(cells), by_alias=False, by_name=True)

    def from_json(self, stored: Any) -> Any:
        """A value that the type no longer accepts stays plain data, since it was paid for."""
        member, value = None, stored
        with contextlib.suppress(LookupError):  # it was stored with no tag
            member, value = self._members.meant(stored)
        try:
            return (member.adapter if member else self._adapter).validate_json(json.dumps(value))
        except (ValueError, TypeError):
            return stored
