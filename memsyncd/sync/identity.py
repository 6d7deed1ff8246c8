"""What a project is known by: its remote's URL in each of its spellings, and its first commit."""

import os
import re
import subprocess
from contextlib import suppress

from memsyncd.disk.projects import Checkout
from memsyncd.model import within
from memsyncd.store import git, project_git
from memsyncd.store.layout import without_credentials
from memsyncd.store.sync_state import Project

_URL = re.compile(r"(?:[\w+]+://(?:[^/]*@)?([^/:]*)(?::\d*)?|(?:[^/:]*@)?([^/:]+):)/*(.*?)(?:\.git)?/*")
_SECONDS = 5


def normalised(url: str) -> str:
    """The same by SSH and by HTTPS, and with no user, password or port."""
    if found := _URL.fullmatch(url.strip()):
        return f"{found[1] or found[2] or ''}/{found[3]}".lower()
    return url.rstrip("/").removesuffix(".git").lower()


def owners(project: Project) -> list[str]:
    """Its host and account, in each spelling. Outside GitLab, a long path may start with no account."""
    spaces = (name.split("/")[:-1] for name in project.names)
    return ["/".join(parts[:2] if parts and "gitlab" in parts[0] else parts) for parts in spaces]


def project_of(checkout: Checkout, home: str, known: Project | None) -> Project | None:
    """By origin, or by the only remote. Other programs are asked only once the URL has changed."""
    urls = project_git.remotes(checkout)
    url = urls.get("origin") or (urls.popitem()[1] if len(urls) == 1 else "")
    if not url:
        return None
    if known and known.url == without_credentials(url):
        return known._replace(first_commit=known.first_commit or project_git.first_commit(checkout))
    expanded = _after_instead_of(checkout, url)
    resolved = _after_ssh_aliases(expanded, home)
    clone_url = url if url.startswith("http") else resolved
    is_private = within(clone_url.removeprefix("file://"), home) or clone_url.startswith(".")
    return Project(
        without_credentials(url),
        "" if is_private else without_credentials(clone_url),
        tuple(dict.fromkeys(map(normalised, (url, expanded, resolved)))),
        project_git.first_commit(checkout),
    )


def _after_instead_of(checkout: Checkout, url: str) -> str:
    with suppress(subprocess.TimeoutExpired):
        arguments = "ls-remote", "--get-url", "--", url
        return (
            git.run(checkout.git_folder, *arguments, seconds=_SECONDS, users_config=True).stdout.strip()
            or url
        )
    return url


def _after_ssh_aliases(url: str, home: str) -> str:
    found, settings = _URL.fullmatch(url), f"{home}/.ssh/config"
    if not (found and os.path.exists(settings) and (found[2] or "ssh" in url.partition("://")[0])):
        return url
    group = 2 if found[2] else 1
    with suppress(OSError, subprocess.TimeoutExpired):
        command = ["ssh", "-G", "-F", settings, "--", found[group]]
        said = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS).stdout
        if host := re.search(rb"(?m)^hostname (\S+)$", said):
            return url[: found.start(group)] + os.fsdecode(host[1]) + url[found.end(group) :]
    return url
