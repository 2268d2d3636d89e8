"""The endpoints that list what exists now."""

from .entity import Entity
from .layout import Layout, yuan_of

MEMBERS = Entity(
    "member_profiles",
    "/MemberProfile/GetTenantMemberList",
    "tenantMemberInfos",
    Layout(
        20,
        integers="id tenant_id system_member_id register_site_id member_card_grade_code status "
        "user_status",
        texts="nickname mobile member_card_grade_name",
        money="pay_money_sum",
        times="create_time",
    ),
    time_field="create_time",
    tenant_wide=True,
)
CARDS = Entity(
    "member_stored_value_cards",
    "/MemberProfile/GetTenantMemberCardList",
    "list",
    Layout(
        68,
        integers="id tenant_id tenant_member_id register_site_id card_type_id status is_delete",
        texts="member_card_type_name",
        money="balance",
        times="create_time start_time end_time",
        constants={
            f"{charge}_{rule}": yuan_of(default)
            for charge in ("table", "goods", "assistant")
            for rule, default in (("discount", 10_00), ("deduct_ratio", 100_00))
        },
    ),
    time_field="create_time",
    tenant_wide=True,
)
ASSISTANTS = Entity(
    "assistant_accounts_master",
    "/PersonnelManagement/SearchAssistantInfo",
    "assistantInfos",
    Layout(
        62,
        integers="id site_id level leave_status is_delete",
        texts="assistant_no job_num nickname shop_name group_name team_name mobile id_card_no "
        "bank_card_no",
        times="entry_time resign_time",
        constants={
            "group_id": 0,
            "staff_profile_id": 0,
            "ding_talk_synced": 1,
            "entry_type": 1,
            "entry_sign_status": 0,
            "resign_sign_status": 0,
            "system_role_id": 10,
            "criticism_status": 1,
        },
    ),
)
TABLES = Entity(
    "site_tables_master",
    "/Table/GetSiteTables",
    "siteTables",
    Layout(
        25,
        integers="id site_id site_table_area_id order_id",
        texts="table_name areaName",
        money="table_price",
    ),
)
CATEGORIES = Entity(
    "stock_goods_category_tree",
    "/TenantGoodsCategory/QueryPrimarySecondaryCategory",
    "goodsCategoryList",
    Layout(11, integers="id pid", texts="category_name", children="categoryBoxes"),
    tenant_wide=True,
)
PACKAGES = Entity(
    "group_buy_packages",
    "/PackageCoupon/QueryPackageCouponList",
    "packageCouponList",
    Layout(
        35,
        integers="id site_id duration is_enabled is_delete",
        texts="package_name",
        money="selling_price coupon_money",
        times="start_time end_time",
    ),
)
STORE_GOODS = Entity(
    "store_goods_master",
    "/TenantGoods/GetGoodsInventoryList",
    "orderGoodsList",
    Layout(
        45,
        integers="id site_id tenant_goods_id goods_category_id stock is_delete",
        texts="goods_name",
        money="sale_price cost_price",
    ),
)
TENANT_GOODS = Entity(
    "tenant_goods_master",
    "/TenantGoods/QueryTenantGoods",
    "tenantGoodsList",
    Layout(
        31,
        integers="id goods_category_id is_delete",
        texts="goods_name unit",
        money="market_price cost_price",
    ),
    tenant_wide=True,
)

SNAPSHOTS = (MEMBERS, CARDS, ASSISTANTS, TABLES, CATEGORIES, PACKAGES, STORE_GOODS, TENANT_GOODS)
