"""Stand-ins for what set-up talks to, so that no test meets the developer's keyring or Ollama."""

import json
import os
from pathlib import Path

from keyring.backend import KeyringBackend

from tests.support.chat_server import Raw

OLLAMA_SAYS_OK = Raw(b'{"message": {"content": "OK"}, "done": true}\n', "application/x-ndjson")


class FileKeyring(KeyringBackend):
    priority = 5

    def get_password(self, service, username):
        return self.passwords().get(f"{service} {username}")

    def set_password(self, service, username, password):
        passwords = self.passwords() | {f"{service} {username}": password}
        Path(os.environ["TEST_KEYRING"]).write_text(json.dumps(passwords))

    @staticmethod
    def passwords():
        file = Path(os.environ["TEST_KEYRING"])
        return json.loads(file.read_text()) if file.exists() else {}


def set_up_environment(folder, ollama):
    ollama.pages["/api/tags"] = {"models": [{"name": "qwen3:8b"}, {"name": "gemma4:12b"}]}
    ollama.script(OLLAMA_SAYS_OK)
    return {
        "JUPYTER_CONFIG_DIR": str(folder / "config"),
        "OLLAMA_HOST": ollama.origin,
        "PYTHON_KEYRING_BACKEND": f"{__name__}.FileKeyring",
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "TEST_KEYRING": str(folder / "keyring.json"),
    }
