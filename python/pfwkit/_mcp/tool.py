"""What a tool is, and the parameters that several tools share."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar, cast, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import SkipJsonSchema

from pfwkit import _native, _source
from pfwkit._commands import Format, Kept, Output, Runs, run
from pfwkit._mcp import commands
from pfwkit._mcp.call import Call
from pfwkit._mcp.results import Page, Reply
from pfwkit._mcp.roots import Refusal
from pfwkit._options import DECLARED, Option, Target, Type
from pfwkit._upstream import mcp as upstream

Count: TypeAlias = Annotated[int, Field(ge=0, le=2**31 - 1)]
Positive: TypeAlias = Annotated[int, Field(ge=1, le=2**31 - 1)]
Words: TypeAlias = str | list[str] | None

Threads: TypeAlias = SkipJsonSchema[Annotated[int, Field(ge=0, le=1024)] | None]


def about(text: str, default: Any = None) -> Any:
    return Field(default, description=text)


def words(given: Words) -> str | None:
    """A list of fields for the library, from a list or from text."""
    return (given if isinstance(given, str) else ",".join(given or ())) or None


def path_list(given: Words) -> list[str]:
    """Text is split at spaces, unless it names something as it stands."""
    if isinstance(given, str):
        return [given] if os.path.lexists(given) else given.split()
    return given or []


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    # From the keyword of each option of the tool's operation to its parameter.
    option_names: ClassVar[dict[str, tuple[str, Option]]] = {}

    def options(self, call: Call) -> dict[str, Any]:
        """Those that were given, with any path kept within the roots."""
        found = {}
        for keyword, (name, option) in self.option_names.items():
            value = getattr(self, name)
            if value is None or (value in ("", []) and not option.may_be_empty):
                continue
            if option.is_list:
                value = words(value) or ""
            elif option.is_written:
                is_file = option.names == Target.FILE
                value = call.output(value) if is_file else call.output_folder(value)
            elif option.names:
                value = call.file(value)
            found[keyword] = value
        return found


_Model = TypeVar("_Model", bound=type[Arguments])


def _parameter(option: Option) -> tuple[Any, Any]:
    kind = Words if option.is_list else option.annotation
    if option.names or option.type == Type.QUERY:
        kind = str
    elif option.type == Type.NUMBER:
        kind = Annotated[int, Field(ge=option.least, le=min(option.most or 2**31, 2**31 - 1))]
    return kind | None, about(option.help[0].upper() + option.help[1:])


def with_options(
    operation: str, renamed: Mapping[str, str] | None = None, without: Collection[str] = ()
) -> Callable[[_Model], _Model]:
    """Gives a tool a parameter for each option of an operation, unless it has one of its own."""

    def decorate(model: _Model) -> _Model:
        names = {
            keyword: ((renamed or {}).get(keyword, keyword), option)
            for keyword, option in DECLARED[operation].items()
            if keyword not in without
        }
        base: type[Arguments] = model
        added: dict[str, Any] = {
            name: _parameter(option)
            for name, option in names.values()
            if name not in base.model_fields
        }
        extended: Any = create_model(model.__name__, __base__=model, **added)
        extended.option_names = names
        return cast(_Model, extended)

    return decorate


class Replacing(Arguments):
    force: bool = about("Replace a file that pfw did not write", False)


class Indexed(Arguments):
    index_dir: str | None = about("Where the index is kept")
    executor_threads: Threads = None


class Input(Indexed):
    creates_index: ClassVar[bool] = False

    directory: str | None = about("A folder of .pfw or .pfw.gz traces")
    files: Words = about("Trace files; text is split at spaces")
    recursive: bool = about("Search subfolders too", True)

    def paths(self) -> list[str]:
        return ([self.directory] if self.directory else []) + path_list(self.files)

    def source(self, call: Call, pattern: str = "") -> _source.Source:
        paths = self.paths()
        if not paths:
            call.message(f"no input was named, so {os.getcwd()} was read", is_note=True)
        traces = call.traces(paths or ["."], self.recursive, pattern)
        source = call.source(traces, self.index_dir, self.executor_threads, self.creates_index)
        return source._replace(no_recursion=not self.recursive, pattern=os.fsencode(pattern))


class JobFiltered(Arguments):
    at: int | str | None = about('What is under way this long after the start, as in "40s"')
    during: str | None = about('What overlaps "FROM,TO", as in "40s,41s"')
    run: int | str | None = about('A number from info, "latest" or "all"')

    def job_filters(self) -> dict[str, Any]:
        given = {"at": self.at, "during": self.during, "run": self.run}
        return {name: value for name, value in given.items() if value not in (None, "")}


class Filtered(JobFiltered):
    query: str | None = about('As for view, e.g. cat == "POSIX" and dur > 1ms')
    preset: str | None = Field(None, json_schema_extra={"enum": ["io", "compute", "dlio"]})
    time_range: str | None = about('"MIN,MAX" in µs or with units; "0,2s" is the first 2 s')
    min_duration: int | str | None = about('µs, or as in "10ms"')
    max_duration: int | str | None = about("0 is no bound")
    recipe: str | None = about("A filter that view saved")

    def selection(self, call: Call) -> _source.Filter:
        selection = _source.Filter(
            _source.query_text(self.query),
            self.preset or None,
            recipe=os.fsencode(call.file(self.recipe)) if self.recipe else b"",
            time_range=self.time_range or None,
            min_duration=str(self.min_duration) if self.min_duration else None,
            max_duration=str(self.max_duration) if self.max_duration else None,
        )
        selection = _source.take_job_filters(selection, self.job_filters())
        _native.check_filter(selection)
        return selection


class Paged(Arguments):
    offset: Count = about("To go on after a capped result; see its left_out", 0)

    def window(self, call: Call, form: Format) -> Output:
        return Output(form, b"", self.offset, call.settings.max_result_bytes)

    def lines(self, kept: Kept, advice: str) -> Page:
        return Page("text", commands.lines(kept), self.offset, kept.total_lines, advice)

    def rows(self, kept: Kept, advice: str) -> Page:
        rows = [commands.parse(line) for line in commands.lines(kept)]
        return Page("rows", rows, self.offset, kept.total_lines, advice)

    def table_reply(
        self,
        call: Call,
        operation: str,
        source: _source.Source,
        selection: _source.Filter,
        options: Mapping[str, Any],
        runs: Runs = ((), ()),
    ) -> Reply:
        """A page of the rows of the table that the options ask for."""
        window = self.window(call, Format.NDJSON)
        figures, (kept,) = run(operation, source, selection, options, window, runs=runs)
        return Reply(figures, self.rows(kept, "use having, columns or limit"))


class Parted(Paged):
    part: str | None = about("Return only this JSON pointer of the result")

    def reply(self, data: dict[str, Any], page: Page | None = None) -> Reply:
        return Reply(data, page, self.part, self.offset)


class Effect(Enum):
    """On the user's files. The index is a cache, and does not count."""

    READS = 0
    ADDS = 1
    MAY_REPLACE = 2


def _plain(schema: Any) -> Any:
    """Without what tells a model nothing: titles, null as a choice, and the limits of C."""
    if isinstance(schema, list):
        return [_plain(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    plain = {key: _plain(value) for key, value in schema.items() if value is not None}
    if isinstance(plain.get("title"), str):
        del plain["title"]
    if plain.get("maximum") == 2**31 - 1:
        del plain["maximum"]
    choices = [choice for choice in plain.pop("anyOf", ()) if choice != {"type": "null"}]
    return plain | (choices[0] if len(choices) == 1 else {"anyOf": choices} if choices else {})


@dataclass(frozen=True)
class Tool:
    """A function of a Call and its Arguments. Its name and docstring are what a client sees."""

    function: Callable[[Call, Any], Reply]
    effect: Effect

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        paragraphs = (inspect.getdoc(self.function) or "").split("\n\n")
        return "\n".join(paragraph.replace("\n", " ") for paragraph in paragraphs)

    @property
    def arguments(self) -> type[Arguments]:
        model: type[Arguments] = get_type_hints(self.function)["a"]
        return model

    @property
    def ignored(self) -> list[str]:
        return upstream.ignored_by(self.name, has_index=issubclass(self.arguments, Indexed))

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = _plain(self.arguments.model_json_schema())
        del schema["additionalProperties"]  # hints are taken, though they are not listed
        schema.pop("description", None)
        return schema

    def _fault(self, error: Any) -> str:
        name = error["loc"][0] if error["loc"] else "arguments"
        if error["type"] == "extra_forbidden":
            return (
                f"there is no parameter {name}; there are {', '.join(self.schema()['properties'])}"
            )
        return f"{name}: {error['msg']}"

    def __call__(self, call: Call, given: dict[str, Any]) -> Reply:
        """A null stands for the default."""
        if given.get("max_files") is not None and "max_files" in self.ignored:
            call.message("max_files has no effect: every file was read", is_note=True)
        given = upstream.without_ignored(given, self.ignored)
        try:
            arguments = self.arguments.model_validate(
                {name: value for name, value in given.items() if value is not None}
            )
        except ValidationError as error:
            raise Refusal("\n".join(map(self._fault, error.errors()))) from None
        call.force = isinstance(arguments, Replacing) and arguments.force
        return self.function(call, arguments)
