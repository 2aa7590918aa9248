libsmm_a_SOURCES += \
	%D%/agent.c %D%/agent.h \
	%D%/catalog.c %D%/catalog.h %D%/catalog_options.h \
	%D%/cell.c %D%/cell.h \
	%D%/db.c %D%/db.h \
	%D%/dialect.h %D%/postgresql.c %D%/sqlite.c \
	%D%/fingerprint.c %D%/fingerprint.h \
	%D%/hex.c %D%/hex.h \
	%D%/odbc.h %D%/odbc_string.c %D%/odbc_string.h \
	%D%/register.c %D%/register.h \
	%D%/row.h %D%/row_read.c %D%/row_write.c \
	%D%/schema.c %D%/schema.h \
	%D%/statements.c %D%/statements.h \
	%D%/transaction.c %D%/transaction.h \
	%D%/versions.c %D%/versions.h \
	%D%/writer.c %D%/writer.h \
	src/util/arena.c src/util/arena.h
if WITH_ODBC
libsmm_a_SOURCES += %D%/odbc.c
else
libsmm_a_SOURCES += %D%/odbc_absent.c
endif
