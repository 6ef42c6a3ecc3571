"""Files in S3 and Google Cloud Storage, with as much of ``Path`` as the readers of CSV and Parquet use."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, Any, Self

from distpml.errors import InputError

SCHEMES = ("s3://", "gs://")


def is_remote(location: str) -> bool:
    return location.lower().startswith(SCHEMES)


def as_path(location: str) -> Path:
    return RemotePath.of(location) if is_remote(location) else Path(location)  # type: ignore[return-value]


@dataclass(frozen=True, order=True)
class RemotePath:
    """It carries the driver's keys to the workers that read it."""

    scheme: str
    key: PurePosixPath  # the bucket comes first
    store: Any = field(compare=False, repr=False)

    @classmethod
    def of(cls, address: str) -> Self:
        scheme, _, key = address.partition("://")
        if "@" in key.partition("/")[0] or "?" in key or not key.strip("/"):
            raise InputError(
                f"An address is written {scheme}://BUCKET/PATH. Keys and endpoints belong in the "
                "environment, such as AWS_ACCESS_KEY_ID and AWS_ENDPOINT_URL."
            )
        scheme = scheme.lower()
        with _reaching(address):
            return cls(scheme, PurePosixPath(key), _s3(key.partition("/")[0]) if scheme == "s3" else _gcs())

    def __str__(self) -> str:
        return f"{self.scheme}://{self.key}"

    def __truediv__(self, name: str) -> Self:
        return replace(self, key=self.key / name)

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def stem(self) -> str:
        return self.key.stem

    @property
    def suffix(self) -> str:
        return self.key.suffix

    def absolute(self) -> Self:
        return self

    def relative_to(self, folder: Self) -> PurePosixPath:
        return self.key.relative_to(folder.key)

    def is_file(self) -> bool:
        return bool(self._info().is_file)

    def is_dir(self) -> bool:
        return bool(self._info().type.name == "Directory")

    def stat(self) -> SimpleNamespace:
        return SimpleNamespace(st_size=self._info().size)

    def iterdir(self) -> Iterator[Self]:
        from pyarrow.fs import FileSelector

        with _reaching(self):
            found = self.store.get_file_info(FileSelector(str(self.key)))
        return (self / each.base_name for each in found)

    def open(self, mode: str = "rb") -> IO[bytes]:
        with _reaching(self):
            return io.BufferedReader(self.store.open_input_file(str(self.key)))

    def write_bytes(self, content: bytes) -> None:
        with _reaching(self), self.store.open_output_stream(str(self.key), compression=None) as stream:
            stream.write(content)

    def _info(self) -> Any:
        with _reaching(self):
            return self.store.get_file_info(str(self.key))


@contextmanager
def _reaching(address: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{address} cannot be reached: {error}. Check the address, and the keys in the environment."
        ) from None


def _s3(bucket: str) -> Any:
    """Without keys, Amazon's library would ask the cloud's metadata address, which the user did not name."""
    from pyarrow import fs

    given = os.environ.get
    uses_role = os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true").lower() == "false"
    endpoint = given("AWS_ENDPOINT_URL_S3") or given("AWS_ENDPOINT_URL")
    region = given("AWS_REGION") or given("AWS_DEFAULT_REGION")
    key = given("AWS_ACCESS_KEY_ID")
    has_profile = given("AWS_PROFILE") or given("AWS_ROLE_ARN") or (Path.home() / ".aws").is_dir()
    return fs.S3FileSystem(
        access_key=key,
        secret_key=given("AWS_SECRET_ACCESS_KEY", "") if key else None,
        session_token=given("AWS_SESSION_TOKEN") if key else None,
        anonymous=not (key or has_profile or uses_role),
        endpoint_override=endpoint,
        region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket)),
    )


def _gcs() -> Any:
    """Google's library would do the same, unless it has a file of credentials."""
    from pyarrow import fs

    login = Path.home() / ".config/gcloud/application_default_credentials.json"
    has_keys = login.exists() or os.environ.keys() & {"GOOGLE_APPLICATION_CREDENTIALS", "GCE_METADATA_ROOT"}
    scheme, _, endpoint = os.environ.get("STORAGE_EMULATOR_HOST", "").rpartition("://")
    return fs.GcsFileSystem(anonymous=not has_keys, endpoint_override=endpoint or None, scheme=scheme or None)
