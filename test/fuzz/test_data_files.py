"""Artifacts, tuning logs and arrays: each is read, or is refused by name. No artifact is run."""

import io
import json
import struct
import zipfile
import zlib

import numpy as np

from baton.errors import ArtifactError, InputError
from baton.runtime import Model, TensorInfo
from baton.runtime.artifact import read_artifact
from baton.runtime.memory import aligned
from baton.tools.arrays import read_arrays
from baton.tuning.history import History
from baton.tuning.log import format_row, parse_row, read_rows
from baton.tuning.space import ConfigSpace
from support.fuzzing import (
    changed_bytes,
    changed_json,
    changed_text,
    fuzz,
    pick,
    short_and_long,
)
from support.samples import SAMPLES


@short_and_long(150, 4000)
def test_artifact(tmp_path, examples):
    whole, path = (SAMPLES / "model.baton").read_bytes(), tmp_path / "changed"
    [size] = struct.unpack_from("<Q", whole, 16)
    manifest, blobs = json.loads(whole[24 : 24 + size]), whole[aligned(24 + size) :]
    for plan in manifest["plans"]:
        del plan["steps"][1:]

    def check(draw):
        text = json.dumps(changed_json(draw, manifest, ["cuda", "float64"])).encode()
        head = whole[:12] + struct.pack("<IQ", zlib.crc32(text), len(text)) + text
        data = head.ljust(aligned(len(head)), b"\0") + blobs
        path.write_bytes(changed_bytes(draw, data) if pick(draw, [0, 0, 0, 1]) else data)
        try:
            model = Model(plans := read_artifact(path))
        except ArtifactError as error:
            assert str(path) in str(error)
            return False
        for plan in plans:
            assert [info.name for info in plan.outputs] == list(model.outputs)
            plan.fits({info.name: np.broadcast_to(info.dtype.type(0), ()) for info in plan.inputs})
            assert all(zlib.crc32(each.data) == each.checksum for each in plan.weights)
        return True

    fuzz(examples, check)


@short_and_long(150, 4000)
def test_tuning_log(tmp_path, examples):
    lines, path = (SAMPLES / "tuning.log").read_text().splitlines()[1:], tmp_path / "changed"
    options = "keys", "device", "model", "mcpu", "mattr", "mtriple", "host", "kind"
    targets = [f"llvm -{name}{value}" for name in options for value in ("", "=1", "=a")]
    targets += [{"kind": "llvm", name: value} for name in options for value in ([1], {}, 1)]

    def check(draw):
        fields = json.loads(line := pick(draw, lines))
        match pick(draw, ["json", "json", "target", "bytes"]):
            case "json":
                data = json.dumps(changed_json(draw, fields, ["sp", "re", "cuda"])).encode()
            case "target":
                fields["input"][0] = pick(draw, targets)
                data = json.dumps(fields).encode()
            case "bytes":
                data = changed_bytes(draw, line.encode())
        path.write_bytes(data)
        try:
            rows = list(read_rows(path))
        except InputError as error:
            assert str(path) in str(error)
            return False
        for row in rows:
            assert parse_row(format_row(row)).cost == row.cost
            for history in History(rows * 2), History(rows, keeps_all=True):
                history.best_config("llvm", row.workload)
            space = ConfigSpace()
            for name, *_ in row.config.to_json_dict()["entity"]:
                space.define_knob(name, [1, 2])
            space.find(row.config)
        return bool(rows)

    fuzz(examples, check)


@short_and_long(100, 3000)
def test_arrays(tmp_path, examples):
    path, wanted = tmp_path / "changed", [TensorInfo("x", np.dtype("f4"), (None, 3))]
    header = "{'descr': \"<f4\", 'fortran_order': False, 'shape': (2, 3), }"
    descriptions = ">f8", "O", "V4", "V0", "<U1", "S999999999", "(2,)f4", "f4,O", "c8", "M8", "g"
    words = [*(f'"{each}"' for each in descriptions), "True", "None", "[", "]"]

    def check(draw):
        text = changed_text(draw, header, words).encode()
        data = b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text + bytes(48)
        if method := pick(draw, [None, "ZIP_STORED", "ZIP_DEFLATED"]):
            with zipfile.ZipFile(buffer := io.BytesIO(), "w", getattr(zipfile, method)) as archive:
                archive.writestr("x.npy", data)
            data = buffer.getvalue()
        path.write_bytes(changed_bytes(draw, data) if pick(draw, [0, 0, 1]) else data)
        try:
            [array] = read_arrays(path, lambda _: wanted).values()
        except InputError:
            return False
        assert array.dtype == "f4" and array.shape[1] == 3
        return True

    fuzz(examples, check)
