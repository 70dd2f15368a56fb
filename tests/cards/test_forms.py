from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, create_model

from jupyter_agent._cards.html.forms import form_fields
from tests.cards.fakes import parsed


class Stay(BaseModel):
    room: Literal["single", "double"]
    nights: int


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (
            Annotated[int, Field(ge=1, multiple_of=2)],
            "A whole number, at least 1, a multiple of 2.",
        ),
        (Annotated[float, Field(gt=0)] | None, "A number, above 0."),
        (
            Annotated[str, Field(description="The airport", pattern="^[A-Z]+$", examples=["OSL"])],
            "The airport. Text, matching ^[A-Z]+$, such as OSL.",
        ),
        (list[Stay], 'JSON in the form [{"room": "single" or "double", "nights": 3}, …].'),
        (int | str, 'JSON in the form 3 or "text".'),
        (str, None),
    ],
)
def test_a_field_says_what_it_expects(kind, said):
    schema = create_model("Form", field=(kind, ...)).model_json_schema()
    hint = parsed(form_fields(schema, {}, "form")).select_one(".ja-help")
    assert (hint and hint.text) == said
