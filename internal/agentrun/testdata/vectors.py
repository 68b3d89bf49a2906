"""Prints what AgentRun's own SDK signs, for sign_test.go.

pip install agentrun-sdk==0.0.54 && python vectors.py 40 > vectors.jsonl
"""

import json
import random
import sys
from datetime import UTC, datetime
from importlib import import_module

sign = import_module("agentrun.utils.ram_signature").get_agentrun_signed_headers

BASES = [
    "https://1234-ram.agentrun-data.cn-hangzhou.aliyuncs.com",
    "ws://127.0.0.1:8080",
    "http://[::1]:443",
]
PATHS = [
    "",
    "/sandboxes",
    "/sandboxes/01K/ws/automation",
    "/sandboxes/a%2Fb/recordings/%E5%8F%91%20x.mkv",
    "/a//b/",
]
PAIRS = [
    "tenantId=1234",
    "recording=true",
    "a=",
    "bare",
    "a=1+2",
    "a=%2A~%2F",
    "Z=x=y",
    "%E5%8F%91=%E7%A5%A8",
    "a.b=;",
]

pick = random.Random(1)
for _ in range(int(sys.argv[1])):
    query = "&".join(pick.sample(PAIRS, pick.randrange(5)))
    at = pick.randrange(1_700_000_000, 1_900_000_000)
    given = {
        "url": pick.choice(BASES) + pick.choice(PATHS) + (query and "?" + query),
        "method": pick.choice(["GET", "POST", "DELETE"]),
        "access_key_id": pick.choice(["test-id", "STS.test-id"]),
        "access_key_secret": pick.choice(["test-secret", "密钥+/="]),
        "security_token": pick.choice([None, "test+token/=="]),
        "region": pick.choice(["cn-hangzhou", "ap-southeast-1"]),
        "content_type": pick.choice([None, None, "application/json"]),
    }
    headers = sign(**given, sign_time=datetime.fromtimestamp(at, UTC))
    print(json.dumps({**given, "at": at, "headers": headers}))
