/*
purpose = "Goods categories at every depth, with a row for each period in which they stayed the same."
kind = "scd2"
key = ["category_id"]
source = "stock_goods_category_tree"
*/
with recursive tree as (
    select
        root.id,
        root.version_id,
        root.fetched_at,
        root.category_name,
        root.category_boxes,
        root.is_gone or root.is_delete is true as is_gone,
        lead(root.fetched_at) over (
            partition by root.id order by root.fetched_at, root.version_id
        ) as replaced_at
    from billiards_ods.stock_goods_category_tree as root
    where root.problem is null or (root.is_gone and root.id is not null)
),

node (id, parent_id, depth, category_name, children, version_id, fetched_at, replaced_at) as (
    select id, null::bigint, 1, category_name, category_boxes, version_id, fetched_at, replaced_at
    from tree
    where not is_gone
    union all
    select
        substring(child.fields ->> 'id', '^[0-9]{1,18}$')::bigint,
        node.id,
        node.depth + 1,
        child.fields ->> 'category_name',
        child.fields -> 'categoryboxes',
        node.version_id,
        node.fetched_at,
        node.replaced_at
    from node
    cross join jsonb_path_query(node.children, '$[*] ? (@.type() == "object")') as box
    cross join
        lateral (
            select jsonb_object_agg(lower(field.key), field.value) as fields
            from jsonb_each(box) as field
        ) as child
    where coalesce(child.fields ->> 'is_delete', '0') = '0'
)

-- A category ends when the version of the tree that held it is replaced, unless a version seen at
-- that same instant holds it too. Endings are numbered 0 so that such a version wins.
select
    node.id::bigint as category_id,  -- The category.
    node.parent_id::bigint as parent_category_id,  -- Its parent. NULL at the top.
    node.depth::integer as depth,  -- 1 at the top.
    node.category_name::text as category_name,  -- Its name.
    event.version_id::bigint as version_id,  -- Orders versions seen at the same instant.
    event.seen_at::timestamptz as fetched_at,  -- When this version was seen.
    event.is_gone::boolean as is_gone  -- It ends the category's period.
from node
cross join
    lateral (
        values (node.version_id, node.fetched_at, false), (0, node.replaced_at, true)
    ) as event (version_id, seen_at, is_gone)
where event.seen_at is not null
