import signal
import subprocess
import sys
from contextlib import closing

import pytest

from central.operations.backup import back_up, restore_backup, revoke
from central.privacy.audit import AuditContext
from central.store.database import counter, open_store, wipe_deleted
from formats import atomic
from protocol.errors import InputError
from tests import released
from tests.central.test_repair import root_page
from tests.central.world import POLICY
from tests.edge.test_outbox_repair import overwrite

KILLED = """
import os, sys, pathlib
from central.operations import backup
backup.{step} = lambda *_: os.kill(os.getpid(), 9)
state, file = map(pathlib.Path, sys.argv[1:])
backup.{call}
"""
BACK_UP = "back_up(backup.AuditContext(backup.open_store(state), state, None, '', 0), file)"


@pytest.fixture
def context(tmp_path):
    state = released.store_in_use(tmp_path / "state").parent
    with closing(open_store(state)) as db:
        yield AuditContext(db, state, POLICY, "officer", released.IN_USE_NOW_S)


def accounts(state):
    with closing(open_store(state)) as db:
        return dict(db.execute("SELECT name, password_hash FROM users UNION SELECT name, hash FROM tokens"))


def holding_names(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if b"Holder A" in _content(file)}


def _content(file):
    return file.read_bytes() if file.is_file() else b""


@pytest.mark.parametrize(
    ("step", "call"),
    [("os.fsync", BACK_UP), ("replace_database", "restore_backup(file, state)")],
    ids=["backup", "restore"],
)
def test_a_kill_leaves_no_copy_that_an_erasure_misses(context, tmp_path, step, call):
    back_up(context, tmp_path / "backup.db")
    script = KILLED.format(step=step, call=call).replace("backup.os.", "os.")
    killed = subprocess.run([sys.executable, "-c", script, context.folder, tmp_path / "backup.db"], check=False)
    assert killed.returncode == -signal.SIGKILL
    wipe_deleted(context.db)
    assert holding_names(tmp_path) == {"backup.db", "state/central.db"}


def test_a_backup_killed_while_sqlite_writes_leaves_a_draft_that_an_erasure_takes(context, tmp_path):
    script = KILLED.format(step="shutil.copyfileobj", call=BACK_UP)
    subprocess.run([sys.executable, "-c", script, context.folder, tmp_path / "backup.db"], check=False)
    assert len(holding_names(context.folder / "restoring")) == 1
    wipe_deleted(context.db)
    assert holding_names(tmp_path) == {"state/central.db"}


def test_a_backup_works_where_files_cannot_be_nameless(context, tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "OWN_FILES", tmp_path / "no proc")
    back_up(context, tmp_path / "backup.db")
    assert {file.name for file in tmp_path.iterdir()} == {"state", "backup.db"}
    assert (tmp_path / "backup.db").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("store_is_lost", [False, True])
def test_a_restore_revives_no_removed_account_old_password_or_session(context, tmp_path, store_is_lost):
    context.db.execute("INSERT INTO users (name, role, password_hash) VALUES ('staying', 'admin', 'same')")
    back_up(context, tmp_path / "backup.db")
    for kind, name in (("user", "reader"), ("user", "officer"), ("token", "metrics")):
        revoke(context, kind, name)
    context.db.executescript(
        "DELETE FROM tokens; DELETE FROM users WHERE name = 'reader';"
        "UPDATE users SET password_hash = 'new' WHERE name = 'officer'"
    )
    context.db.close()
    if store_is_lost:
        (context.folder / "central.db").unlink()
    restored = restore_backup(tmp_path / "backup.db", context.folder)
    assert accounts(context.folder) == {"staying": "same"} | ({} if store_is_lost else {"officer": "new"})
    assert sorted(restored.revoked) == (["token metrics", "user officer", "user reader"] if store_is_lost else [])
    with closing(open_store(context.folder)) as db:
        assert db.execute("SELECT * FROM sessions").fetchall() == []


def test_alerts_after_a_restore_come_after_every_revision_that_was_given_out(context, tmp_path):
    back_up(context, tmp_path / "backup.db")
    context.db.execute("UPDATE counters SET value = 5000 WHERE name = 'revision'")
    context.db.close()
    restore_backup(tmp_path / "backup.db", context.folder)
    with closing(open_store(context.folder)) as db:
        assert counter(db, "revision") > 5000


def test_a_new_machines_empty_store_does_not_displace_the_backups_accounts(context, tmp_path):
    back_up(context, tmp_path / "backup.db")
    open_store(tmp_path / "new").close()
    restore_backup(tmp_path / "backup.db", tmp_path / "new")
    assert accounts(tmp_path / "new").keys() == {"officer", "reader", "metrics"}


def test_a_damaged_backup_replaces_nothing_and_a_sound_one_replaces_a_damaged_store(context, tmp_path):
    for name in ("good.db", "bad.db"):
        back_up(context, tmp_path / name)
    context.db.close()
    for file in (tmp_path / "bad.db", context.folder / "central.db"):
        overwrite(file, root_page(file, "users"))
    with pytest.raises(InputError, match=r"bad\.db is damaged"):
        restore_backup(tmp_path / "bad.db", context.folder)
    restore_backup(tmp_path / "good.db", context.folder)
    assert len(accounts(context.folder)) == 3
