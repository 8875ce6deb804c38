#!/bin/sh
# The compiler launcher of every build. Its arguments are the compiler's command line.

for argument; do
    case $argument in
        # ccache reads only the word, which means other code on another machine.
        -*=native) [ -z "$KERNELDELTA_MACHINE" ] || export CCACHE_NAMESPACE="$KERNELDELTA_MACHINE" ;;
        -MD | -MMD) lists_headers=1 ;;
        -o) names_its_output=1 ;;
    esac
    [ "$previous" != -c ] || source_name=${argument##*/}
    previous=$argument
done

# nvcc's preprocessor shows only one architecture's view of a file. Going by that, ccache would miss an edit
# for the host or for another architecture. In depend mode it goes by the files themselves, which needs -MD.
case ${1##*/}:$HIP_PLATFORM in
    nvcc*:* | hipcc:nvidia)
        if [ -n "$lists_headers" ]; then
            export CCACHE_DEPEND=1 CCACHE_NAMESPACE="nvcc$CCACHE_NAMESPACE"
        elif [ -n "$source_name" ] && [ -n "$names_its_output" ] && headers=$(mktemp); then
            trap 'rm -f "$headers"' EXIT
            "$0" "$@" -MD -MF "$headers"
            exit
        else
            export CCACHE_DISABLE=1
        fi
        ;;
esac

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
