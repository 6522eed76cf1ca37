# A real PostgreSQL for the pipeline's workers, on a socket in a folder of its own.
apt_install postgresql
postgres_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
postgres_dir=$(mktemp -d /tmp/wintermute-postgres.XXXXXX)
chown postgres "$postgres_dir"
as_postgres() { (cd / && runuser -u postgres -- "$postgres_bin/$1" -D "$postgres_dir/data" "${@:2}" >/dev/null); }
on_exit 'as_postgres pg_ctl -m immediate stop; rm -rf "$postgres_dir"'
as_postgres initdb --auth trust --encoding UTF8 --locale C --no-sync
as_postgres pg_ctl -w -l "$postgres_dir/log" -o "-k $postgres_dir -c listen_addresses=''" start
export WINTERMUTE_TEST_POSTGRES="postgres://postgres@/postgres?host=$postgres_dir"
