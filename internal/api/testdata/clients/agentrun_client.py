"""Drives a sandbox as the quick start of AgentRun's SDK does. Usage: agentrun_client.py FORM_URL

Only the AGENTRUN_* variables say that the service is Bridle.
"""

import sys
import tempfile
from pathlib import Path

from agentrun.sandbox import Sandbox, TemplateInput, TemplateType
from agentrun.utils.exception import ResourceNotExistError

Sandbox.create_template(
    input=TemplateInput(template_name="portal", template_type=TemplateType.BROWSER)
)
assert "portal" in [template.template_name for template in Sandbox.list_templates()]

with Sandbox.create(template_type=TemplateType.BROWSER, template_name="portal") as sandbox:
    with sandbox.sync_playwright(record=True) as browser:
        browser.goto(sys.argv[1])
        browser.fill("[name=note]", "from AgentRun")
        browser.click("text=Keep")
        browser.ensure_page().get_by_text("Received").wait_for()
    assert Sandbox.connect(sandbox.sandbox_id).status == "READY"
    assert [box.sandbox_id for box in Sandbox.list().sandboxes] == [sandbox.sandbox_id]

    name = sandbox.list_recordings()["recordings"][0]["filename"]
    with tempfile.TemporaryDirectory() as folder:
        sandbox.download_recording(name, f"{folder}/{name}")
        assert Path(folder, name).read_bytes().startswith(b"RIFF")
    sandbox.delete_recording(name)

assert sandbox.get().status == "TERMINATED"
Sandbox.delete_template("portal")
try:
    Sandbox.get_template("portal")
except ResourceNotExistError:
    sys.exit(0)
sys.exit("the template was not deleted")
