import pytest


@pytest.fixture(scope="module")
def rig(open_rig):
    with open_rig() as rig:
        yield rig


@pytest.mark.parametrize(
    ("clear", "masked"),
    [
        ("13812345678", "138****5678"),
        ("张先生138 1234 5678常客", "张先生138 ****5678常客"),
        ("１３８１２３４５６７８", "１３８****５６７８"),
        ("11010119900101123X", "110****123X"),
        ("6222 0000 1111 2222 333", "622****2 333"),
        ("88886666", "****66"),
        ("13812345678或13912345678", "138****5678或139****5678"),
        ("138－1234－5678", "138－****5678"),
        ("138　1234　5678", "138　****5678"),
        ("138/1234_5678", "138/****5678"),
        ("A17 包厢 2026", "A17 包厢 2026"),
        (None, None),
    ],
)
def test_long_numbers_are_masked_wherever_they_stand(rig, clear, masked):
    assert rig.value("select etl_admin.mask($1::text)", clear) == masked
