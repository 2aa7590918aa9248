# shellcheck shell=sh
# A broker for the example: one RabbitMQ node on loopback, apart from any other on this machine.

# Debian's program in /usr/sbin would change to the user rabbitmq.
PATH=/usr/lib/rabbitmq/bin:$PATH

# start_broker PORT NAME_SERVER_PORT DISTRIBUTION_PORT
start_broker() {
    home=${temporary:?}/rabbitmq
    mkdir "$home"
    echo '[].' >"$home/plugins"
    cat >"$home/rabbitmq.conf" <<END
listeners.tcp.default = 127.0.0.1:$1
default_user = smm
default_pass = change-me
END
    # Erlang would start a name server that outlives the example.
    start epmd -address 127.0.0.1 -port "$2"
    wait_for "Erlang's name server to listen" listens "$2"
    # RUNNING_UNDER_SYSTEMD makes the script become the server, so that a signal reaches that.
    start env -i PATH="$PATH" HOME="$home" LANG=C.UTF-8 RUNNING_UNDER_SYSTEMD=true \
        ERL_EPMD_PORT="$2" RABBITMQ_DIST_PORT="$3" RABBITMQ_NODENAME=example@localhost \
        RABBITMQ_CONF_ENV_FILE="$home/none" RABBITMQ_ADVANCED_CONFIG_FILE="$home/none.config" \
        RABBITMQ_CONFIG_FILE="$home/rabbitmq.conf" RABBITMQ_ENABLED_PLUGINS_FILE="$home/plugins" \
        RABBITMQ_MNESIA_BASE="$home/data" RABBITMQ_LOG_BASE="$home" RABBITMQ_LOGS=- \
        RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none
            -start_epmd false -kernel inet_dist_use_interface {127,0,0,1}' \
        rabbitmq-server >broker.log 2>&1
    wait_for "RabbitMQ to listen" listens "$1"
}
