AC_PREREQ([2.69])
AC_INIT([smm], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([src/util/fs.c])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects serial-tests tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
  [AS_IF([test "$enableval" = yes], [WERROR_CFLAGS=-Werror])])
AC_SUBST([WERROR_CFLAGS])

PKG_CHECK_MODULES([DEPS], [glib-2.0 >= 2.68 libcurl >= 7.81 openssl >= 3.0 libxml-2.0 zlib
  libevent >= 2.1 libevent_openssl libevent_pthreads jansson sqlite3 >= 3.35 libxslt libexslt
  libzstd])

AC_ARG_WITH([gmime],
  [AS_HELP_STRING([--without-gmime], [leave out Source: MAIL (default: in, if GMime is found)])])
AS_IF([test "$with_gmime" != no], [
  PKG_CHECK_MODULES([GMIME], [gmime-3.0 >= 3.2], [with_gmime=yes], [
    AS_IF([test "$with_gmime" = yes], [AC_MSG_ERROR([GMime is missing])])
    AC_MSG_WARN([GMime is missing: Source: MAIL needs it])])])
AM_CONDITIONAL([WITH_GMIME], [test "$with_gmime" = yes])
DEPS_CFLAGS="$DEPS_CFLAGS $GMIME_CFLAGS"
DEPS_LIBS="$DEPS_LIBS $GMIME_LIBS"

AC_ARG_WITH([odbc],
  [AS_HELP_STRING([--without-odbc], [leave out databases (default: in, if unixODBC is found)])])
AS_IF([test "$with_odbc" != no], [
  PKG_CHECK_MODULES([ODBC], [odbc odbcinst], [with_odbc=yes], [
    AS_IF([test "$with_odbc" = yes], [AC_MSG_ERROR([unixODBC is missing])])
    AC_MSG_WARN([unixODBC is missing: Source: SQL and Type: SQL need it])])])
AM_CONDITIONAL([WITH_ODBC], [test "$with_odbc" = yes])
DEPS_CFLAGS="$DEPS_CFLAGS $ODBC_CFLAGS"
DEPS_LIBS="$DEPS_LIBS $ODBC_LIBS"

AC_ARG_WITH([rabbitmq],
  [AS_HELP_STRING([--without-rabbitmq], [leave out AMQP (default: in, if rabbitmq-c is found)])])
AS_IF([test "$with_rabbitmq" != no], [
  PKG_CHECK_MODULES([RABBITMQ], [librabbitmq >= 0.10], [with_rabbitmq=yes], [
    AS_IF([test "$with_rabbitmq" = yes], [AC_MSG_ERROR([rabbitmq-c is missing])])
    AC_MSG_WARN([rabbitmq-c is missing: Type: AMQP and Source: AMQP need it])])])
AM_CONDITIONAL([WITH_RABBITMQ], [test "$with_rabbitmq" = yes])
DEPS_CFLAGS="$DEPS_CFLAGS $RABBITMQ_CFLAGS"
DEPS_LIBS="$DEPS_LIBS $RABBITMQ_LIBS"

dnl Warnings in other people's headers are not ours to fix.
DEPS_CFLAGS=`echo " $DEPS_CFLAGS" | sed 's/ -I/ -isystem /g'`

dnl These two ship no .pc file.
AC_CHECK_HEADER([iniparser/iniparser.h], [], [AC_MSG_ERROR([iniparser's headers are missing])])
AC_SEARCH_LIBS([iniparser_load], [iniparser], [], [AC_MSG_ERROR([iniparser is missing])])
AC_CHECK_HEADER([inotifytools/inotifytools.h], [],
  [AC_MSG_ERROR([libinotifytools' headers are missing])])
AC_SEARCH_LIBS([inotifytools_initialize], [inotifytools], [],
  [AC_MSG_ERROR([libinotifytools is missing])])

PKG_CHECK_MODULES([CHECK], [check], [], [AC_MSG_WARN([Check is missing: make check needs it])])

dnl The first python3 on PATH may not be the one that sees the system's modules.
AC_ARG_VAR([PYTHON], [the Python that runs the black-box tests])
AC_MSG_CHECKING([for a Python with pytest, xdist, lxml and cryptography])
AS_IF([test -z "$PYTHON"], [
  for candidate in /usr/bin/python3 python3; do
    AS_IF([$candidate -c 'import pytest, xdist, lxml, cryptography' 2>&AS_MESSAGE_LOG_FD],
      [PYTHON=$candidate; break])
  done])
AC_MSG_RESULT([${PYTHON:-none, so make check will not work}])
AC_ARG_VAR([PYTEST_FLAGS], [options for pytest in make check])
AC_ARG_VAR([SMM_SHARED], [the folder of public samples and schemas (default: SOURCE/../shared)])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
