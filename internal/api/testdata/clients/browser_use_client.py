"""Has browser-use's agent drive a sandbox. Usage: browser_use_client.py CDP_URL FORM_URL

OPENAI_BASE_URL says where the model is.
"""

import asyncio
import sys

from browser_use import Agent, Browser, ChatOpenAI


async def main(cdp: str, form: str) -> None:
    agent = Agent(
        task=f"Keep a note at {form}",
        llm=ChatOpenAI(model="script"),
        browser=Browser(cdp_url=cdp),
        use_judge=False,
    )
    history = await agent.run(max_steps=4)
    assert history.is_successful(), history.errors()


asyncio.run(main(*sys.argv[1:]))
