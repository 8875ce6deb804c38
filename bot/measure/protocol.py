"""The replies of the probe protocol. Fields that we do not know are ignored."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

REPLY_PREFIX = b"@kd "
MAX_LINE_BYTES = 2**16


def _amount_or_zero(value: object) -> float:
    """These figures only explain, so a bad one costs the cell nothing."""
    return float(value) if isinstance(value, int | float) and 0 < value < 1e29 else 0


Amount = Annotated[float, BeforeValidator(_amount_or_zero)]
Details = Annotated[dict[str, str], Field(max_length=32)]


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Declined(Reply):
    """What any request may answer."""

    unsupported: str | None = None
    failed: str | None = None


class Greeting(Reply):
    protocol: Literal[1]
    device: str = ""
    requests: list[str] = []
    parallel_checks: bool = False  # its checks are mostly host work, and may overlap the other arm's
    details: Details = {}


class Prepared(Reply):
    ok: Literal[True]
    batch: int = Field(default=1, ge=1, le=2**20)  # `time` is most exact for multiples of this
    memory_bytes: float | None = Field(default=None, ge=0, lt=2**60)  # that the cell takes on the device
    details: Details = {}
    flops: Amount = 0
    bytes: Amount = 0


class Done(Reply):
    ok: Literal[True]


class Timed(Reply):
    ns: float = Field(ge=0, lt=1e17, strict=True)


class Checked(Reply):
    error: float | None
    limit: float = Field(ge=0, allow_inf_nan=False)
    rounding: Amount = 0  # the error that the result's type alone may give; with it, growth is reported
    digest: str = ""
    note: str = ""


class Values(Reply):
    values: list[Annotated[str, StringConstraints(pattern=r"^\S{1,200}$")]] = Field(max_length=1000)


def refusal_in(document: object, expected: type[Reply]) -> Declined | None:
    """The refusal that a reply holds, if any.

    Many JSON writers print every field. So null and false refuse nothing, nor does "" beside an answer.
    """
    if not isinstance(document, dict):
        raise TypeError("a reply is a JSON object")
    reasons = {key: document[key] for key in Declined.model_fields if document.get(key)}
    required = [name for name, field in expected.model_fields.items() if field.is_required()]
    if not reasons and not all(name in document for name in required):
        reasons = {key: "" for key in Declined.model_fields if document.get(key) == ""}
    return Declined.model_validate(reasons) if reasons else None
