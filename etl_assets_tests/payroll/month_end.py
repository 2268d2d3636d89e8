"""A hall with its own pay rules, whose months can be loaded, checked and closed."""

import csv
from datetime import date, datetime
from importlib.resources import files

from etl_assets.days import DayRange
from etl_assets.files.import_file import read_import_file
from etl_assets.payroll.closing import close_month, days_to_recheck
from etl_assets.payroll.standing import month_standing, pay_tables
from etl_assets.project import Project
from etl_assets.simulator import SMALL, Simulator
from etl_assets.tables.spec import BILLS, DerivedTable
from etl_assets.warehouse.import_directory import read_directory
from etl_assets.warehouse.importing import import_file, undo_import
from etl_assets_tests.sql.payroll_hall import MARCH, SERVICES, PayrollHall

MAY, JUNE = date(2026, 5, 1), date(2026, 6, 1)
SPRING = DayRange(MARCH, date(2026, 5, 31))
STAFF = "assistant_accounts_master"
PAY_RULES = ("cfg_performance_tier", "cfg_assistant_level_price", "cfg_bonus_rules")


def quiet_hall(halls=1):
    """Its own trade begins in August, so the months before hold only what is added."""
    return Simulator(date(2026, 8, 1), datetime(2026, 8, 2, 8), size=SMALL, halls=halls)


class MonthEnd(PayrollHall):
    def __init__(self, rig, own_rules=PAY_RULES, *, with_names=True):
        super().__init__(rig)
        for name in own_rules:
            self.adopt(name)
        if with_names:
            self.load_names()

    @property
    def project(self):
        return Project(self.rig.settings, self.rig.catalog)

    def adopt(self, table_name, old="", new=""):
        """Seeds a shipped table as the hall's own, with one piece of its text replaced."""
        text = (files("etl_assets.seeds") / f"{table_name}.csv").read_text(encoding="utf-8-sig")
        own = text.replace(",true,", ",false,")
        assert old in own
        self.rig.seed(table_name, own.replace(old, new))

    def hire(self, assistant, nickname, job_num, **fields):
        self.rig.sim.add(STAFF, id=assistant, nickname=nickname, job_num=job_num, **fields)

    def load_names(self):
        self.rig.load(STAFF, days=DayRange(date(2026, 8, 1), date(2026, 8, 1)))
        self.rig.build("dim_assistant", "dim_site")

    def run(self, days=SPRING):
        self.rig.load(BILLS, days=days)
        self.catch_up(days)

    def catch_up(self, days=SPRING):
        self.rig.load(SERVICES, days=days, accept_deletes=True)
        self.build()

    def build(self):
        tables = pay_tables(self.project)
        self.rig.build(*(table.name for table in tables if isinstance(table, DerivedTable)))

    def import_file(self, kind, name, *rows, overlap="add"):
        """The first row is the headings."""
        rig, path = self.rig, self.rig.home / name
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        table = rig.catalog[f"import_{kind}"]
        directory = read_directory(rig.connection, table, rig.settings.site_ids)
        parsed = read_import_file(table, path, directory, [])
        import_file(rig.connection, table, rig.settings.calendar, parsed, overlap)
        return rig.value("select max(import_id) from etl_admin.imports")

    def undo(self, import_id):
        undo_import(self.rig.connection, self.rig.catalog, self.rig.settings.calendar, import_id)

    def close(self, month):
        """As the command does it, without Dagster."""
        for days in days_to_recheck(self.rig.connection, self.project, month):
            self.rig.check(*(table.name for table in pay_tables(self.project)), days=days)
        closed = close_month(self.rig.connection, self.project, month)
        self.build()
        return closed

    def standing(self, month):
        return month_standing(self.rig.connection, self.project, month)

    def paid(self, month, column="total_pay", site_id=None):
        query = (
            f"select assistant_id, {column} from billiards_dws.closed_payslip "
            "where salary_month = $1 and site_id = $2"
        )
        return dict(self.rig.connection.execute(query, [month, site_id or self.rig.site_id]))

    def unpaid(self):
        rows = self.rig.connection.execute("""
            select salary_month, assistant_id, unpaid_amount
            from billiards_dws.dws_assistant_salary_correction
            where unpaid_amount is distinct from 0
        """)
        return {(month, assistant): amount for month, assistant, amount in rows}
