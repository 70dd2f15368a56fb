"""Takes in what a call plots or displays, and gives it its own set of pyplot figures.

So `plt.plot()`, `plt.show()` and `plt.close("all")` never touch a figure that the user has open.
"""

import contextlib
import importlib
import sys
from collections import OrderedDict
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from ..._core.tool import Displayed
from ..._runtime.calls.tool_threads import carried
from ..._runtime.shell import current_shell
from ..._values.attachments import image_attachment
from ..._values.charts import as_chart
from ..._values.describing import for_model
from ..._values.literals import is_a, scalar
from ..._values.tables import as_table
from .capture import Formatted, as_displayed
from .diversions import Detour, Replacement, diverted
from .snapshot import as_it_is, of_table
from .transcript import MAX_DISPLAYS, Plot, Transcript


class Figures:
    def __init__(self, transcript: Transcript) -> None:
        self.open = True
        self.managers: OrderedDict[Any, Any] = OrderedDict()
        self._transcript = transcript
        self._sources: dict[int, Any] = {}
        self._users = _registry().get_all_fig_managers() if _registry() else []

    def show(self, *args: Any, **kwargs: Any) -> None:
        """Draw the open figures into the transcript, and close them."""
        for figure in self._open()[: MAX_DISPLAYS + 1]:
            self._draw(figure)
        self.close()

    def use(self, *args: Any, **kwargs: Any) -> None:
        """Models like to select the Agg backend, which would end the user's inline plots."""

    def include(self, value: Any) -> bool:
        """If the value has a plot, see that its figure is drawn once. True if that tells all."""
        beside = value if type(value) in (list, tuple) else ()  # as in `total, ax`
        charts = [chart for each in (value, *beside[:MAX_DISPLAYS]) if (chart := _chart(each))]
        for chart in charts:
            self._transcript.show(chart)
        figure = _figure_of(value)
        self._sources[id(figure)] = value
        if figure is not None and figure not in self._open():
            self._draw(figure)
        return bool(charts or figure is not None) and not any(map(_is_result, beside))

    def show_chart(self, figure: Any, *args: Any, **kwargs: Any) -> None:
        """Plotly's own `show` may open a browser, or send a script that loads from the web."""
        if isinstance(figure, dict):
            figure = importlib.import_module("plotly.graph_objects").Figure(figure)
        self.include(figure)

    def format(self, original: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
        """IPython's formatter, through which `display()` passes each object."""
        bundle: Displayed | None = _chart(value) or _plot(value, value)
        if table := as_table(value):
            bundle = of_table(table, for_model(value))
        if bundle is None:
            data, metadata = original(value, *args, **kwargs)
            bundle = replace(as_displayed(data, metadata), source=as_it_is(value))
        return Formatted(bundle), dict(bundle.metadata)

    def close(self) -> None:
        for number, manager in list((_registry().figs if _registry() else {}).items()):
            if manager in self._users:  # the code named it, as in plt.sca(ax)
                del _registry().figs[number]
            else:
                _registry().destroy(number)

    def _open(self) -> list[Any]:
        managers = _registry().get_all_fig_managers() if _registry() else []
        return [each.canvas.figure for each in sorted(managers, key=lambda each: each.num)]

    def _draw(self, figure: Any) -> None:
        if plot := _plot(figure, self._sources.get(id(figure))):
            self._transcript.show(plot)


def _chart(value: Any) -> Plot | None:
    return Plot(chart.data, source=value) if (chart := as_chart(value)) else None


def _plot(figure: Any, source: Any) -> Plot | None:
    if not is_a(figure, "matplotlib.figure", "Figure") or not figure.get_children()[1:]:
        return None  # or it has only a backdrop
    if not (image := image_attachment(figure)):
        return None
    return Plot({image.media_type: image.data, "text/plain": "Figure"}, source=source)


_current: ContextVar[Figures | None] = carried(ContextVar("figures", default=None))


def _stand_in(name: str) -> Any:
    figures = _current.get()
    return getattr(figures, name) if figures is not None and figures.open else None


class _OwnManagers(Replacement):
    """Takes the place of the class attribute in which pyplot lists the open figures."""

    def __init__(self, shared: Any) -> None:
        self._shared = shared

    def __get__(self, instance: Any, owner: type) -> Any:
        own = _stand_in("managers")
        return self._shared if own is None else own


def _formatter(original: Any) -> Detour:
    return Detour(original, lambda: (own := _stand_in("format")) and partial(own, original))


def _registry() -> Any:
    return getattr(sys.modules.get("matplotlib._pylab_helpers"), "Gcf", None)


def _is_result(value: Any) -> bool:
    """Not an array, which is what plotting calls return beside their artists."""
    is_table = as_table(value) is not None
    return is_table or type(value) is dict or (value is not None and scalar(value) is not None)


def _figure_of(value: Any) -> Any:
    """The figure behind what a plotting call returns: a figure, axes, lines, or a grid of them."""
    artist = getattr(sys.modules.get("matplotlib.artist"), "Artist", None)
    if artist is None:
        return None
    for _ in range(4):
        if issubclass(type(value), artist):
            return value.figure and value.figure.figure  # the second step leaves a subfigure
        package = str(type(value).__module__).partition(".")[0]
        if package == "seaborn":
            value = getattr(value, "figure", None)
        elif package == "numpy" and value.__class__.__name__ == "ndarray" and value.size:
            value = value.flat[0]
        elif type(value) in (list, tuple) or (package == "matplotlib" and isinstance(value, tuple)):
            value = value[-1] if value else None
    return None


@contextlib.contextmanager
def own_figures(code: str, transcript: Transcript) -> Iterator[Figures]:
    figures = Figures(transcript)
    if "matplotlib" in code:
        # Loaded now, or the code's first plt.show() could open a window and block.
        with contextlib.suppress(ImportError):
            importlib.import_module("matplotlib.pyplot")
    with contextlib.ExitStack() as stack:
        if "plotly" in code or "plotly" in sys.modules:
            with contextlib.suppress(ImportError):
                detour = partial(Detour, choose=partial(_stand_in, "show_chart"))
                stack.enter_context(diverted(importlib.import_module("plotly.io"), "show", detour))
        if shell := current_shell():
            stack.enter_context(diverted(shell.display_formatter, "format", _formatter))
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            stack.enter_context(diverted(_registry(), "figs", _OwnManagers))
            for owner, name in ((pyplot, "show"), (sys.modules["matplotlib"], "use")):
                detour = partial(Detour, choose=partial(_stand_in, name))
                stack.enter_context(diverted(owner, name, detour))
        stack.callback(_current.reset, _current.set(figures))
        stack.callback(setattr, figures, "open", False)
        stack.callback(figures.close)
        yield figures
