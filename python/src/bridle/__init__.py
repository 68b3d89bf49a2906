"""Run a plain-language task in a sandboxed browser, with the bridle program or a server."""

from bridle._client import Client, ServerError
from bridle._command import BridleError, Option
from bridle._run import Failure, Quote, Result, Usage, run

__all__ = [
    "BridleError",
    "Client",
    "Failure",
    "Option",
    "Quote",
    "Result",
    "ServerError",
    "Usage",
    "run",
]
