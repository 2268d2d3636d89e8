"""Who can read what."""

import stat
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from etl_assets.backup.backup_file import Backup
from etl_assets.backup.create import create_backup
from etl_assets.backup.restore import restore_backup
from etl_assets.errors import EtlError, UsageError
from etl_assets.settings import Settings
from etl_assets.warehouse.connection import connect, scalar, warehouse_dsn
from etl_assets.warehouse.home import make_private_home
from etl_assets.warehouse.reader_role import admit_reader, reader_role

RELATIONS = """
    select relnamespace::regnamespace || '.' || relname from pg_class
    where relkind in ('r', 'v') and relnamespace::regnamespace::text ~ '^(billiards|etl)_'
"""


def readable(connection):
    found = set()
    for (name,) in connection.execute(RELATIONS).fetchall():
        try:
            connection.execute(f"select * from {name} limit 1")
            found.add(name)
        except psycopg.errors.InsufficientPrivilege:
            pass
    return found


def test_the_reader_sees_dwd_and_dws_and_nothing_else(make_rig):
    rig, neighbour = make_rig(), make_rig()
    role = reader_role(rig.connection)
    assert role in admit_reader(rig.connection)
    assert admit_reader(rig.connection) is None
    admit_reader(neighbour.connection)
    figures = {it for it in readable(rig.connection) if it.startswith("billiards_dw")}

    rig.connection.execute("drop table billiards_dwd.dim_member cascade")
    rig.init()
    rig.load("member_profiles")
    rig.build("dim_member")

    with connect(make_conninfo(rig.variables["pg_dsn"], user=role)) as reader:
        assert readable(reader) == figures
        members = scalar(reader, "select count(*) from billiards_dwd.dim_member_ex")
        assert members == len(rig.sim.records("member_profiles"))
        for change in ("delete from billiards_dwd.dim_member", "create table billiards_dws.t ()"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                reader.execute(change)
        backup = Backup.verified(create_backup(rig.connection, rig.settings).path)
        restore_backup(backup, rig.settings, overwrite=True)
        assert readable(reader) == figures
    with connect(make_conninfo(neighbour.variables["pg_dsn"], user=role)) as stranger:
        assert readable(stranger) == set()


def test_an_opened_port_does_not_let_the_superuser_in(networked):
    with pytest.raises(EtlError, match="password"):
        connect(f"postgresql://postgres@{networked.host}:5432/postgres")


def test_by_default_the_database_has_no_port_and_a_private_socket(server):
    assert scalar(server, "show listen_addresses") == ""
    sockets = scalar(server, "show unix_socket_directories")
    assert stat.S_IMODE(Path(sockets).stat().st_mode) == 0o700


@pytest.mark.parametrize(("made", "left"), [(0o755, 0o700), (0o1777, 0o1777)])
def test_a_home_made_by_hand_is_closed_unless_it_is_common(tmp_path, made, left):
    tmp_path.chmod(made)
    make_private_home(tmp_path)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == left


@pytest.mark.parametrize("password", ["s3cret@s3cret", "s3cret/s3cret", "123/s3cret"])
def test_an_unescaped_password_is_not_quoted_back(password):
    settings = Settings(_env_file=None, pg_dsn=f"postgresql://etl:{password}@127.0.0.1/hall")
    with pytest.raises(UsageError, match="%40") as refusal:
        warehouse_dsn(settings)
    assert "s3cret" not in str(refusal.value)
