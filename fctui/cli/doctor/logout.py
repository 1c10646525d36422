"""Whether systemd would kill detached runs when the user logs out. See logind.conf(5) and systemd-run(1).

It kills by control group, which `setsid`, `nohup` and tmux do not leave. A login session's group goes with
the session if logind is set to kill. The user manager's groups go with the last session, unless the user
lingers. So lingering alone does not save what was started in a session.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from fctui.cli.doctor.check import Check

_FOLDERS = ("etc/systemd", "run/systemd", "usr/local/lib/systemd", "usr/lib/systemd")
"""The strongest first."""
_SWITCHES = dict.fromkeys(("1", "yes", "y", "true", "t", "on"), True) | dict.fromkeys(
    ("0", "no", "n", "false", "f", "off"), False
)
_LINGER = "loginctl enable-linger"
_OWN_SCOPE = "start fctui, or your tmux, as in: systemd-run --user --scope fctui"


@dataclass
class Policy:
    """What logind's files say."""

    kills: bool | None = None
    """None if they do not show the default, which each distribution chooses."""
    only: list[str] = field(default_factory=list)
    excluded: list[str] | None = None
    """None spares root."""
    idle_limit: str = ""
    sources: dict[str, Path] = field(default_factory=dict)

    def kills_user(self, user: str) -> tuple[bool | None, str]:
        """And the setting that decides it."""
        if user in (["root"] if self.excluded is None else self.excluded):
            return False, "KillExcludeUsers"
        return (user in self.only, "KillOnlyUsers") if self.only else (self.kills, "KillUserProcesses")

    def take(self, key: str, value: str, source: Path) -> None:
        """Lists add up, and an empty value clears one."""
        if key == "KillUserProcesses" and value.lower() in _SWITCHES:
            self.kills = _SWITCHES[value.lower()]
        elif key == "KillOnlyUsers":
            self.only = [*self.only, *_names(value)] if value else []
        elif key == "KillExcludeUsers":
            self.excluded = [*(self.excluded or []), *_names(value)] if value else []
        elif key == "StopIdleSessionSec":
            self.idle_limit = "" if value == "infinity" else value
        else:
            return
        self.sources[key] = source


def check(root: Path, user: str) -> Check:
    groups = _text(root / "proc/self/cgroup")
    lingers = bool(user) and (root / "var/lib/systemd/linger" / user).exists()
    if re.search(r"/user@\d+\.service(/|$)", groups, re.MULTILINE):
        if lingers:
            return Check("logout", "ok", "runs outlive it: this is under your user manager, which lingers")
        found = "runs started here are killed when your last session ends, as your user manager stops then"
        return Check("logout", "warning", found, _LINGER)
    if not re.search(r"/session-\w+\.scope(/|$)", groups, re.MULTILINE):
        return Check("logout", "ok", "runs outlive it: this is in no session of systemd-logind")

    policy = read_policy(root)
    kills, setting = policy.kills_user(user)
    fix = _OWN_SCOPE if lingers else f"{_LINGER}; then {_OWN_SCOPE}"
    if kills:
        why = f"{setting} in /{policy.sources[setting].relative_to(root)}"
        return Check("logout", "warning", f"logind kills runs started here, even detached ones ({why})", fix)
    if policy.idle_limit:
        why = f"StopIdleSessionSec in /{policy.sources['StopIdleSessionSec'].relative_to(root)}"
        found = f"logind kills runs started here once this session is idle for {policy.idle_limit} ({why})"
        return Check("logout", "warning", found, fix)
    if kills is None:
        found = "logind's files do not show whether it kills; `loginctl show-session` has KillUserProcesses"
        return Check("logout", "note", found, f"if that is yes: {fix}")
    return Check("logout", "ok", f"runs outlive it: logind spares them ({setting})")


def read_policy(root: Path) -> Policy:
    policy, folders = Policy(), [root / folder for folder in _FOLDERS]
    mains = [path for folder in folders if (path := folder / "logind.conf").exists()]
    for main in mains:  # as shipped, it shows the built-in default in a comment
        if default := re.search(r"^#KillUserProcesses=(\w+)", _text(main), re.MULTILINE):
            policy.take("KillUserProcesses", default[1], main)
    drop_ins = {path.name: path for folder in folders[::-1] for path in folder.glob("logind.conf.d/*.conf")}
    for path in (*mains[:1], *(drop_ins[name] for name in sorted(drop_ins) if not name.startswith("."))):
        section = ""
        lines = (line.strip() for line in _text(path).splitlines())
        uncommented = "\n".join(line for line in lines if not line.startswith(("#", ";")))
        for line in uncommented.replace("\\\n", " ").splitlines():
            key, equals, value = line.partition("=")
            if line.startswith("["):
                section = line
            elif equals and section == "[Login]":
                policy.take(key.strip(), value.strip(), path)
    return policy


def _names(value: str) -> list[str]:
    return [name.strip("\"'") for name in value.split()]


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError:
        return ""
