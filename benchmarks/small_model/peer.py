"""smolagents' `CodeAgent` on the same model and server. It needs `smolagents[openai]`."""

import asyncio

import pandas as pd
from smolagents import ChatMessage, CodeAgent, OpenAIServerModel

from jupyter_agent._providers import resolve_model
from jupyter_agent._providers.local.model import DEFAULTS
from jupyter_agent._providers.local.server import running_server


class Limited(CodeAgent):
    def provide_final_answer(self, task):
        """Out of steps, it would make one request more than `%%agent` may."""
        return ChatMessage("assistant", "Out of steps")


def ask_smolagents(model, namespace, question, steps, tokens):
    """Its answer, its steps, its tokens and its code."""
    address = asyncio.run(running_server(resolve_model(model)._source, lambda *_: None))
    client = OpenAIServerModel(
        "local",
        api_base=f"{address.url}/v1",
        api_key=address.key,
        client_kwargs={"timeout": None},
        max_tokens=tokens,
        temperature=DEFAULTS["temperature"],
        extra_body={"chat_template_kwargs": DEFAULTS["chat_template_kwargs"]},
    )
    agent = Limited([], client, additional_authorized_imports=["*"], verbosity_level=-1)
    tables = {name: each for name, each in namespace.items() if isinstance(each, pd.DataFrame)}
    try:
        answer = str(agent.run(question, additional_args=tables, max_steps=steps))
    except Exception as error:  # a full window, say
        answer = type(error).__name__
    codes = [getattr(step, "code_action", None) for step in agent.memory.steps[1:]]
    return answer, len(codes), agent.monitor.get_total_token_counts().total_tokens, codes
