# shellcheck shell=sh
# A mail server for the example: Dovecot 2.3 on loopback, without root's rights.

# start_mail_server PORT
start_mail_server() {
    home=${temporary:?}/dovecot
    user=$(id -un)
    [ "$user" != root ] || user=nobody
    group=$(id -gn "$user")
    mkdir "$home"
    echo 'notices:{PLAIN}change-me' >"$home/passwords"
    cat >"$home/dovecot.conf" <<END
protocols = imap
listen = 127.0.0.1
ssl = no
base_dir = $home/run
state_dir = $home/state
log_path = $home/log
mail_location = maildir:$home/mail
default_internal_user = $user
default_internal_group = $group
default_login_user = $user
first_valid_uid = 1
passdb {
  driver = passwd-file
  args = $home/passwords
}
userdb {
  driver = static
  args = uid=$user gid=$group home=$home
}
service anvil {
  chroot =
}
service imap-login {
  chroot =
  inet_listener imap {
    port = $1
  }
}
END
    if [ "$(id -u)" -eq 0 ]; then
        chmod o+x "$temporary"
        chown -R "$user:$group" "$home"
        start setpriv --reuid="$user" --regid="$group" --clear-groups \
            dovecot -F -c "$home/dovecot.conf"
    else
        start dovecot -F -c "$home/dovecot.conf"
    fi
    wait_for "Dovecot to listen" listens "$1"
}
