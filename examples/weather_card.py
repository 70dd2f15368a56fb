"""A card written in Python. In a notebook: %run examples/weather_card.py"""

from html import escape

from IPython.display import HTML

from jupyter_agent import Agent, renderer

# Made-up readings, so that the example needs no network. Call your weather service instead.
SAMPLES = {
    "Cairo": {"celsius": 31, "sky": "clear", "wind_kmh": 12},
    "Lima": {"celsius": 19, "sky": "cloudy", "wind_kmh": 9},
    "Oslo": {"celsius": 4, "sky": "rain", "wind_kmh": 22},
}
SYMBOLS = {"clear": "☀", "cloudy": "☁", "rain": "☂"}


def weather(city: str) -> dict:
    """Current weather for a city."""
    if city not in SAMPLES:
        raise LookupError(f"No reading for {city}. Known cities: {', '.join(SAMPLES)}.")
    return SAMPLES[city]


@renderer("weather")
def weather_card(call):
    city = escape(str(call.arguments.get("city", "…")))  # the model wrote it
    if call.status == "running":
        return HTML(f"Looking at the sky over {city}…")
    if call.status != "success":
        return None
    now = call.result
    return HTML(f"""
        <div style="display: flex; gap: 14px; align-items: center">
          <span style="font-size: 34px; color: var(--jp-brand-color1)">{SYMBOLS[now["sky"]]}</span>
          <span style="font-size: 26px">{now["celsius"]} °C</span>
          <span><b>{city}</b><br>{now["sky"].capitalize()}, wind {now["wind_kmh"]} km/h</span>
        </div>""")


if __name__ == "__main__":
    Agent(tools=[weather]).run("What is the weather in Oslo?")
