"""Git objects through libgit2, and the order of writes that makes them durable."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

import pygit2
from pygit2.enums import ConfigLevel, FileMode, ObjectType, RepositoryOpenFlag

from memsyncd.disk import durable
from memsyncd.errors import Damaged, write_failure
from memsyncd.model import Key
from memsyncd.store.layout import AUTHOR, MAIN

for _level in (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL):
    pygit2.settings.search_path[_level] = ""  # A fault in the user's config would pass for a damaged store.
pygit2.settings.cache_max_size(2 << 20)
pygit2.settings.enable_strict_object_creation(False)  # Each object is read back as it is written.
pygit2.settings.mwindow_size = 1 << 20
pygit2.settings.mwindow_mapped_limit = 8 << 20

_MOST_TO_PACK = 16 << 20
_MODES = (FileMode.TREE, FileMode.BLOB)
NOT_A_FILE = "0" * 40
"""Stands for the blob of a link, a submodule or an executable."""
GIT_ERRORS = (pygit2.GitError, KeyError, ValueError, OSError)
"""What pygit2 raises for an object that is missing or corrupt."""


class Commit(NamedTuple):
    id: str
    tree: str
    parent: str | None
    time: datetime
    message: str
    author: str


class Edit(NamedTuple):
    key: Key
    before: str | None
    after: str | None


def blob_id(content: bytes) -> str:
    return str(pygit2.hash(content))


def signature(author: str, time: datetime) -> str:
    return f"{author} <memsync@localhost> {int(time.timestamp())} {time:%z}"


def patch(before: bytes | None, after: bytes | None, path: str) -> bytes:
    name = os.fsencode(path).decode(errors="replace")
    return pygit2.Patch.create_from(before, after, old_as_path=name, new_as_path=name).data


def create(path: str, branch: str = MAIN) -> None:
    """Also puts back the fixed parts of a repository that has lost them."""
    for folder in ("objects/pack", "objects/info", "refs/heads"):
        durable.make_folders(f"{path}/{folder}")
    durable.save(
        f"{path}/config", b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tsharedRepository = 0600\n"
    )
    durable.save(f"{path}/HEAD", f"ref: {branch}\n".encode())


def open_cache(path: str, branch: str) -> Objects:
    """For a repository that holds nothing of its own, and is begun again if it cannot be opened."""
    try:
        return Objects(path)
    except GIT_ERRORS:
        import shutil

        shutil.rmtree(path, ignore_errors=True)
        create(path, branch)
        return Objects(path)


class Objects:
    def __init__(self, path: str) -> None:
        self.path = path
        self._git = pygit2.Repository(path, RepositoryOpenFlag.NO_SEARCH | RepositoryOpenFlag.BARE)
        self._odb = self._git.odb
        self._unsynced: set[str] = set()
        self._to_pack = bytearray()
        self._entries = lru_cache(8)(self._read_entries)

    def __iter__(self) -> Iterator[str]:
        return map(str, self._odb)

    def read(self, oid: str) -> bytes:
        try:
            return self._odb.read(oid)[1]
        except GIT_ERRORS as error:
            raise Damaged(f"object {oid[:12]} is missing or corrupt") from error

    def size(self, oid: str) -> int:
        try:
            return self._odb.read_header(oid)[1]
        except GIT_ERRORS as error:
            raise Damaged(f"object {oid[:12]} is missing or corrupt") from error

    def is_blob(self, oid: str) -> bool:
        return self._odb.read_header(oid)[0] == ObjectType.BLOB

    def folders(self, tree: str) -> set[str]:
        return {
            name.decode(errors="replace") for name, mode, _ in self._entries(tree) if mode == FileMode.TREE
        }

    def _read_entries(self, tree: str) -> set[tuple[bytes, int, pygit2.Oid]]:
        try:
            return {
                (each.raw_name or b"", each.filemode, each.id) for each in self._git[tree].peel(pygit2.Tree)
            }
        except GIT_ERRORS as error:
            raise Damaged(f"object {tree[:12]} is missing or corrupt") from error

    def has(self, oid: str) -> bool:
        with suppress(Damaged):
            self.read(oid)
            return True
        return False

    def commit(self, oid: str) -> Commit:
        try:
            found = self._git[oid]
            if not isinstance(found, pygit2.Commit):
                raise ValueError(oid)
            time = datetime.fromtimestamp(
                found.commit_time, timezone(timedelta(minutes=found.commit_time_offset))
            )
            parent = str(found.parent_ids[0]) if found.parent_ids else None
            text = found.raw_message.decode(errors="replace")
            return Commit(
                oid, str(found.tree_id), parent, time, text, found.author.raw_name.decode("latin-1")
            )
        except (*GIT_ERRORS, OverflowError) as error:
            raise Damaged(f"commit {oid[:12]} is missing or corrupt") from error

    def ancestry(self, tip: str | None, stop: str | None = None) -> Iterator[Commit]:
        """Newest first, down to but without `stop`."""
        while tip and tip != stop:
            commit = self.commit(tip)
            yield commit
            tip = commit.parent

    def lookup(self, tree: str, key: Key) -> str | None:
        try:
            entry = self._git[tree].peel(pygit2.Tree)[key.escape()]
            return str(entry.id) if entry.filemode == FileMode.BLOB else NOT_A_FILE
        except GIT_ERRORS:
            return None

    def edits(
        self, old: str | None, new: str | None, damaged: list[str] | None = None, at: str = ""
    ) -> Iterator[Edit]:
        """The files that differ between two trees. With `damaged`, unreadable folders are listed there.

        libgit2's own diff would also walk the folders that did not change.
        """
        try:
            before, after = (self._entries(tree) if tree else set() for tree in (old, new))
        except Damaged:
            if damaged is None:
                raise
            damaged.append(at)
            return
        gone, come = (
            {
                (name, mode == FileMode.TREE): str(oid) if mode in _MODES else NOT_A_FILE
                for name, mode, oid in side
            }
            for side in (before - after, after - before)
        )
        for entry in sorted(gone.keys() | come.keys()):
            key = at + Key.unescape(entry[0].decode(errors="replace"))
            if entry[1]:
                yield from self.edits(gone.get(entry), come.get(entry), damaged, key + "/")
            else:
                yield Edit(Key(key), gone.get(entry), come.get(entry))

    def write_blob(self, content: bytes) -> str:
        return self._write(ObjectType.BLOB, content)

    def pack_blob(self, content: bytes) -> str:
        """For one of many, which then take two syncs in all. It can be read once `sync` has been called."""
        if len(self._to_pack) > _MOST_TO_PACK:
            self._write_pack()
        self._to_pack += b"blob\ndata %d\n%s\n" % (len(content), content)
        return blob_id(content)

    def _write_pack(self) -> None:
        if self._to_pack:
            from memsyncd.store import git

            stream, self._to_pack = bytes(self._to_pack), bytearray()
            git.fast_import(self.path, [stream, b"done\n"], "--depth=0")
            durable.sync_paths([f"{self.path}/objects/pack"])

    def write_tree(self, base: str | None, edits: Mapping[Key, str | None]) -> str:
        return self._edited(base, {key.escape(): oid for key, oid in edits.items()}) or self._write(
            ObjectType.TREE, b""
        )

    def _edited(self, base: str | None, edits: Mapping[str, str | None]) -> str | None:
        builder = self._git.TreeBuilder(base) if base and self.has(base) else self._git.TreeBuilder()
        inner: dict[str, dict[str, str | None]] = {}
        entries: dict[str, tuple[str | None, FileMode]] = {}
        for path, oid in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                inner.setdefault(name, {})[rest] = oid
            # A folder may have taken a file's name.
            elif oid or not isinstance(builder.get(name), pygit2.Tree):
                entries[name] = oid, FileMode.BLOB
        for name, changes in inner.items():
            old = builder.get(name)
            was_folder = isinstance(old, pygit2.Tree)
            if (tree := self._edited(str(old.id) if was_folder else None, changes)) or (
                was_folder and name not in entries
            ):
                entries[name] = tree, FileMode.TREE
        for name, (oid, mode) in entries.items():
            if oid:
                builder.insert(name, oid, mode)
            elif builder.get(name) is not None:
                builder.remove(name)
        return self._checked(builder.write) if len(builder) else None

    def write_commit(self, tree: str, parent: str | None, time: datetime, message: str) -> str:
        who = signature(AUTHOR, time)
        parents = f"parent {parent}\n" if parent else ""
        text = f"tree {tree}\n{parents}author {who}\ncommitter {who}\n\n{message}"
        return self._write(ObjectType.COMMIT, text.encode(errors="replace"))

    def _write(self, kind: ObjectType, content: bytes) -> str:
        return self._checked(lambda: self._odb.write(kind, content))

    def _checked(self, write: Callable[[], pygit2.Oid]) -> str:
        """libgit2 skips an object whose file exists, even an empty one that a power cut left."""
        try:
            oid = str(write())
            if not self.has(oid):
                durable.remove(self.loose(oid))
                write()
                self.read(oid)
        except (pygit2.GitError, OSError) as error:
            raise write_failure(str(error), self.path) from error
        self._unsynced.add(oid)
        return oid

    def discard_if_empty(self, oid: str) -> None:
        with suppress(FileNotFoundError):
            if not os.stat(self.loose(oid)).st_size:
                os.unlink(self.loose(oid))

    def loose(self, oid: str) -> str:
        return f"{self.path}/objects/{oid[:2]}/{oid[2:]}"

    def sync(self, *also: str) -> None:
        """Makes every object written so far durable, with the folders that name them."""
        self._write_pack()
        while True:
            files = [path for path in map(self.loose, self._unsynced) if os.path.exists(path)]
            folders = {os.path.dirname(path) for path in files}
            try:
                durable.sync_paths([*files, *also, *folders, f"{self.path}/objects"])
                return self._unsynced.clear()
            except FileNotFoundError as error:
                # Packing removes a loose object only once a pack holds it durably.
                if error.filename not in (*files, *folders):
                    raise

    def set_ref(self, name: str, oid: str) -> None:
        """Git's own protocol, done here so that the new value is synced in one batch with its objects.

        The caller holds memsync's lock, so a lock file that is there already was left by a crash.
        """
        path = f"{self.path}/{name}"
        with durable.opened(f"{path}.lock", os.O_WRONLY | os.O_CREAT | os.O_TRUNC) as descriptor:
            durable.write_all(descriptor, f"{oid}\n".encode())
        self.sync(f"{path}.lock")
        os.rename(f"{path}.lock", path)
        durable.sync_paths([os.path.dirname(path)])
