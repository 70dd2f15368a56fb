"""Tables and questions that play no part in tuning. A model wrote them, before the harness.

Run them for a figure to report, and never to choose between two versions of the harness.
"""

CARS = """\
from vega_datasets import local_data
cars = local_data.cars()"""

AIRPORTS = """\
from vega_datasets import local_data
df = local_data.airports()"""

BARLEY = """\
from vega_datasets import local_data
barley = local_data.barley()"""

STOCKS = """\
from vega_datasets import local_data
prices = local_data.stocks()
power = local_data.iowa_electricity()"""

ELECTION = """\
import plotly.data
votes = plotly.data.election()"""

TABLES = {
    "cars": (CARS, {
        "What's the average horsepower of Japanese cars?":
            "cars[cars.Origin == 'Japan'].Horsepower.mean()",
        "Which car gets the best mileage?": "cars.Name[cars.Miles_per_Gallon.idxmax()]",
        "How many cars have 8 cylinders?": "(cars.Cylinders == 8).sum()",
        "Are there cars with no horsepower figure? How many?": "cars.Horsepower.isna().sum()",
        "Cars from which origin are lightest on average?":
            "cars.groupby('Origin').Weight_in_lbs.mean().idxmin()",
        "I'd like the median weight of the 1975 models.":
            "cars[cars.Year.dt.year == 1975].Weight_in_lbs.median()",
        "How many European cars do better than 30 miles per gallon?":
            "((cars.Origin == 'Europe') & (cars.Miles_per_Gallon > 30)).sum()",
        "What is the correlation between displacement and horsepower?":
            "cars.Displacement.corr(cars.Horsepower)",
        "What percent of the cars were made in the USA?": "(cars.Origin == 'USA').mean() * 100",
        "How many of the car names contain 'ford'?": "cars.Name.str.contains('ford').sum()",
        "How much does the most powerful car weigh?":
            "cars.Weight_in_lbs[cars.Horsepower.idxmax()]",
        "What's the gap between the highest and the lowest acceleration?":
            "cars.Acceleration.max() - cars.Acceleration.min()",
    }),
    "airports": (AIRPORTS, {
        "Which state has the most airports?": "df.state.value_counts().idxmax()",
        "How many airports are in TX?": "(df.state == 'TX').sum()",
        "What's the name of the northernmost airport?": "df.name[df.latitude.idxmax()]",
        "In what city is the airport with code ORD?": "df[df.iata == 'ORD'].city.item()",
        "How many airports does Houston have?": "(df.city == 'Houston').sum()",
        "Number of airports outside the USA?": "(df.country != 'USA').sum()",
        "Find the mean latitude of the airports in California.":
            "df[df.state == 'CA'].latitude.mean()",
        "How many distinct cities appear?": "df.city.nunique()",
        "How many airports lie above latitude 60?": "(df.latitude > 60).sum()",
        "How many entries are missing a state?": "df.state.isna().sum()",
    }),
    "barley": (BARLEY, {
        "Which variety yields the most on average?":
            "barley.groupby('variety')['yield'].mean().idxmax()",
        "What was the mean yield at Waseca in 1932?":
            "barley[(barley.site == 'Waseca') & (barley.year == 1932)]['yield'].mean()",
        "How many varieties were tested?": "barley.variety.nunique()",
        "Where was the single lowest yield recorded?": "barley.site[barley['yield'].idxmin()]",
        "Add up all the yields for Trebi.": "barley[barley.variety == 'Trebi']['yield'].sum()",
        "Which site did worst in 1931, going by average yield?":
            "barley[barley.year == 1931].groupby('site')['yield'].mean().idxmin()",
        "how many plots yielded under 25": "(barley['yield'] < 25).sum()",
        "What did Velvet yield at Duluth in 1931?":
            "barley.query('variety == \"Velvet\" and site == \"Duluth\" and year == 1931')"
            "['yield'].item()",
        "By how much does the average yield at Crookston exceed that at Grand Rapids?":
            "barley[barley.site == 'Crookston']['yield'].mean()"
            " - barley[barley.site == 'Grand Rapids']['yield'].mean()",
        "What is the variance of the yield?": "barley['yield'].var()",
    }),
    "stocks": (STOCKS, {
        "What is the highest price that AAPL reached?":
            "prices[prices.symbol == 'AAPL'].price.max()",
        "What did IBM trade at on average during 2005?":
            "prices[(prices.symbol == 'IBM') & (prices.date.dt.year == 2005)].price.mean()",
        "When did GOOG peak?": "prices.date[prices[prices.symbol == 'GOOG'].price.idxmax()]",
        "Which symbol has the fewest observations?": "prices.symbol.value_counts().idxmin()",
        "Tell me Amazon's lowest price.": "prices[prices.symbol == 'AMZN'].price.min()",
        "Which stock's price has the largest standard deviation?":
            "prices.groupby('symbol').price.std().idxmax()",
        "How many times was MSFT priced above 30?":
            "((prices.symbol == 'MSFT') & (prices.price > 30)).sum()",
        "What's the total net generation from renewables?":
            "power[power.source == 'Renewables'].net_generation.sum()",
        "Which source generated the most electricity overall?":
            "power.groupby('source').net_generation.sum().idxmax()",
        "How much did nuclear energy generate in 2010?":
            "power[(power.source == 'Nuclear Energy') & (power.year.dt.year == 2010)]"
            ".net_generation.item()",
    }),
    "election": (ELECTION, {
        "How many districts did Bergeron win?": "(votes.winner == 'Bergeron').sum()",
        "How many votes did Joly get altogether?": "votes.Joly.sum()",
        "Which district cast the most votes in total?": "votes.district[votes.total.idxmax()]",
        "Who won the most districts?": "votes.winner.value_counts().idxmax()",
        "In how many districts did Joly get more votes than Coderre?":
            "(votes.Joly > votes.Coderre).sum()",
        "What is the average total in districts that were won by a majority?":
            "votes[votes.result == 'majority'].total.mean()",
        "What was Coderre's best vote count in any one district?": "votes.Coderre.max()",
        "Name the two districts with the smallest totals.":
            "votes.nsmallest(2, 'total').district.tolist()",
    }),
}  # fmt: skip
