libsmm_a_SOURCES += \
	%D%/agent.c %D%/agent.h \
	%D%/cell.c %D%/cell.h \
	%D%/db.c %D%/db.h \
	%D%/dialect.h %D%/postgresql.c %D%/sqlite.c \
	%D%/hex.c %D%/hex.h \
	%D%/odbc.h %D%/odbc_string.c %D%/odbc_string.h \
	%D%/row.h %D%/row_read.c %D%/row_write.c \
	%D%/schema.c %D%/schema.h \
	%D%/versions.h \
	src/util/arena.c src/util/arena.h
if WITH_ODBC
libsmm_a_SOURCES += %D%/odbc.c
else
libsmm_a_SOURCES += %D%/odbc_absent.c
endif
