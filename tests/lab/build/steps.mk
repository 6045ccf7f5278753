# The longest chain is configure, table, compile, assets, pack. docs and lint run beside it, and delay nothing.
pack: assets docs
	timed produce generate 700 | timed compress gzip >/tmp/package.gz
assets: compile lint
	timed assets cat /slow/assets >/dev/null
compile: table
	timed compile gcc -O1 -c -o /tmp/generate.o generate.c
table: configure
	timed table generate 1200 >/tmp/table
docs: configure
	timed docs sleep 0.6
lint: docs
	timed lint generate 200 >/dev/null
configure:
	timed configure sleep 0.8
.PHONY: pack assets compile table docs lint configure
