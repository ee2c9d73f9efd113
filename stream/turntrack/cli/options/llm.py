"""The options that name a language model. No environment variable stands in for them, so no text is sent unasked."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from turntrack.cli.options.groups import under
from turntrack.core.errors import TurntrackError

if TYPE_CHECKING:
    from turntrack.llm.client import LanguageModel

_option = under("A language model")
_SERVER = "A server with OpenAI's chat interface, which gets masked text. Its key is in TURNTRACK_LLM_KEY."


@dataclass
class Llm:
    llm: Annotated[str | None, _option(metavar="URL", help=_SERVER)] = None
    llm_model: Annotated[str | None, _option(metavar="NAME", help="The model that the server should use.")] = None

    def model(self) -> "LanguageModel | None":
        if not (self.llm or self.llm_model):
            return None
        if not (self.llm and self.llm_model):
            raise TurntrackError("give both --llm URL and --llm-model NAME, or neither")
        from turntrack.llm.client import LanguageModel

        return LanguageModel(self.llm, self.llm_model)
