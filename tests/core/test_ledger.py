import pytest

from jupyter_agent import ConfigError, Price, Quota, QuotaExceeded
from jupyter_agent._core.ledger import Account, Need
from jupyter_agent._core.quota import overlay
from jupyter_agent._core.usage import FREE, Usage, cost


def test_unset_fields_take_their_defaults_and_none_lifts_a_limit():
    limits = Account(overlay(Quota(steps=3, usd=2), Quota(usd=None))).limits
    assert (limits.steps, limits.usd, limits.tokens, limits.seconds) == (3, None, None, 900)
    assert (limits.tool_calls, limits.concurrency, limits.depth, limits.files) == (100, 4, 3, 100)


@pytest.mark.parametrize(
    "fields",
    [{"steps": -1}, {"steps": 1.5}, {"usd": "5"}, {"usd": float("nan")}, {"concurrency": 0}],
)
def test_a_limit_that_is_no_limit_is_refused(fields):
    with pytest.raises(ConfigError, match=next(iter(fields))):
        Quota(**fields)


def test_a_request_waits_for_holds_and_is_clipped_only_with_none_outstanding():
    account = Account(Quota(tokens=6000))
    first = account.reserve(1000, Need(4096), FREE)
    assert account.reserve(100, Need(4096), FREE) is None
    account.settle(first, Usage(input_tokens=1000, output_tokens=3000))
    second = account.reserve(100, Need(4096), FREE)
    assert (second.output_tokens, second.clipped_by) == (1900, "tokens")


def test_the_output_cap_is_never_clipped_below_256():
    assert Account(Quota(tokens=356)).reserve(100, Need(4096), FREE).output_tokens == 256
    with pytest.raises(QuotaExceeded, match=r"could take 356 tokens, and 355 of the 355"):
        Account(Quota(tokens=355)).reserve(100, Need(4096), FREE)


def test_dollars_are_reserved_at_the_dearest_input_rate():
    price = Price(10, 100, cache_write=20)
    assert Account(Quota(usd=0.0605)).reserve(1000, Need(4096), price).output_tokens in (404, 405)
    with pytest.raises(QuotaExceeded, match=r"could cost \$0.0456, and \$0.04 of the \$0.04"):
        Account(Quota(usd=0.04)).reserve(1000, Need(4096), price)


def test_a_reservation_is_taken_from_the_whole_chain_or_from_none_of_it():
    parent = Account(Quota(tokens=5000))
    left, right = Account(Quota(), parent), Account(Quota(), parent)
    hold = left.reserve(100, Need(4096), FREE)
    assert right.reserve(100, Need(4096), FREE) is None
    assert (parent.spent.requests, right.spent.requests) == (1, 0)
    left.settle(hold, Usage(input_tokens=7))
    assert (parent.spent.tokens, left.spent.tokens, right.spent.tokens) == (7, 7, 0)


def test_a_free_model_runs_under_a_limit_of_no_dollars():
    assert Account(Quota(usd=0)).reserve(100, Need(4096), FREE).output_tokens == 4096


def test_cached_tokens_have_their_own_prices():
    price = Price(10, 50, cache_read=1, cache_write=20)
    assert cost(price, 1000, 100, 600, 100) == pytest.approx((3000 + 600 + 2000 + 5000) / 1e6)
