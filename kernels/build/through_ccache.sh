#!/bin/sh
# The compiler launcher of every build. Its arguments are the compiler's command line.

for argument; do
    case $argument in
        # ccache reads only the word, which means other code on another machine.
        -*=native) [ -z "$KERNELDELTA_MACHINE" ] || export CCACHE_NAMESPACE="$KERNELDELTA_MACHINE" ;;
    esac
    [ "$previous" != -c ] || source_name=${argument##*/}
    previous=$argument
done

# While the arms are built side by side, a file that they share is compiled once: base holds its lock,
# and the other arm waits for that and then finds the result in the cache.
if [ -n "$source_name" ] && [ -d "$KERNELDELTA_COMPILING" ]; then
    lock="$KERNELDELTA_COMPILING/$source_name.lock"
    if [ "$KERNELDELTA_LEADS" = 1 ]; then
        exec flock --shared "$lock" ccache "$@"
    elif [ -e "$lock" ] && [ ! -e "$KERNELDELTA_COMPILING/$source_name.differs" ]; then
        flock "$lock" true
    fi
fi
exec ccache "$@"
