-- The closed tables are made from their files, and each gets this as its trigger.
create function etl_admin.refuse_change_to_closed() returns trigger
language plpgsql as $$
begin
    if tg_op = 'INSERT' then
        -- now() is when this transaction began, so only the one that closes the month matches.
        perform from billiards_dws.closed_payroll
        where (site_id, salary_month, closed_at) = (new.site_id, new.salary_month, now());
        if found then
            return new;
        end if;
    end if;
    raise '% holds what was paid, and cannot be changed', tg_table_name
    using detail = 'Correct the source instead. The difference is carried to the next payslip.';
end
$$;
