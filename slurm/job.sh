# shellcheck shell=bash
# What every rankbench batch script does. Source this first, since it catches Slurm's warning from
# then on; set these four; and call rankbench_run.

rankbench=rankbench # the program
launcher=(mpirun)   # or (srun --mpi=pmix); "-n RANKS" is added
max_requeues=3
grace_seconds=60 # for the ranks to stop; the job must still have time to requeue itself

readonly RANKS=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * ${SLURM_NTASKS_PER_NODE:-1}))}
readonly EXIT_BAD_INPUT=2 EXIT_STOPPED=75
# `run` gives up on a case after ten kills, and records that in the next launch.
readonly MAX_BARREN_LAUNCHES=11

[[ ${SLURM_JOB_ID:-} ]] || { echo 'rankbench: give this script to sbatch' >&2 && exit "$EXIT_BAD_INPUT"; }

launcher_pid='' stop_asked='' may_requeue=1

# Both launchers pass SIGUSR1 on to the ranks, where SIGTERM would make them kill the ranks.
stop_ranks() {
    stop_asked=1
    [[ -z $launcher_pid ]] || kill -USR1 "$launcher_pid" 2>/dev/null || true
}
trap stop_ranks USR1
trap 'may_requeue=; stop_ranks' TERM INT

say() {
    echo "rankbench job: $*" >&2
}

# launch ARGUMENT...: in the background, because bash runs no trap while it waits for a command.
launch() {
    local status=0 deadline
    # Since Slurm 22.05 srun does not inherit this. Under mpirun it would cramp the whole node.
    if [[ ${launcher[0]} == *srun && ${SLURM_CPUS_PER_TASK:-} ]]; then
        export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
    fi
    "${launcher[@]}" -n "$RANKS" "$rankbench" run --resume "$@" &
    launcher_pid=$!
    if [[ $stop_asked ]]; then
        stop_ranks
    else
        wait "$launcher_pid" || true # a trap ends this early
    fi
    deadline=$((SECONDS + grace_seconds))
    while kill -0 "$launcher_pid" 2>/dev/null; do
        if ((SECONDS > deadline)); then
            # Without cgroups, Slurm loses track of ranks whose batch script has ended.
            say "the running case does not stop, so its ranks are killed"
            kill -TERM "$launcher_pid" 2>/dev/null || true
            wait "$launcher_pid" || true
            return "$EXIT_STOPPED"
        fi
        sleep 0.2
    done
    wait "$launcher_pid" || status=$?
    launcher_pid=''
    return "$status"
}

# finished_cases FOLDER: a whole row starts with the case's id and ends in CR LF.
finished_cases() {
    LC_ALL=C awk '!within && /^[0-9a-f]+,/ && NR > 1 { within = 1 }
        within && /\r$/ { rows++; within = 0 } END { print rows + 0 }' <"$1/results.csv" || echo 0
} 2>/dev/null

is_complete() {
    grep -qsx "planned_cases: $(finished_cases "$1")" -- "$1/run.yaml"
}

# The state is asked for, because `scontrol requeue` would also revive a cancelled job.
requeue() {
    local restarts=${SLURM_RESTART_COUNT:-0}
    if [[ -z $may_requeue || $(squeue -h -j "$SLURM_JOB_ID" -o %T) != RUNNING ]]; then
        say "stopped; submit again to run the rest"
    elif ((restarts >= max_requeues)); then
        say "stopped, and not requeued after $restarts restarts; submit again to run the rest"
    else
        say "stopped; requeueing ($((restarts + 1)) of at most $max_requeues times)"
        scontrol requeue "$SLURM_JOB_ID" || say "Slurm refused; submit again to run the rest"
    fi
}

# rankbench_run FOLDER CONFIG [OPTION...]: runs what FOLDER lacks, and returns run's exit code.
rankbench_run() {
    local folder=$1 status=$EXIT_STOPPED barren=0 before
    say "job $SLURM_JOB_ID on $SLURM_JOB_NODELIST, $(date '+%F %T')"
    while [[ -z $stop_asked ]]; do
        before=$(finished_cases "$folder")
        status=0
        launch --out "$folder" "${@:2}" || status=$?
        if ((status == 0 || status == EXIT_BAD_INPUT)) || is_complete "$folder"; then
            return "$status"
        fi
        [[ -z $stop_asked && $status != "$EXIT_STOPPED" ]] || break
        # A case crashed or hung. That costs the one case, and not the place in the queue.
        barren=$(($(finished_cases "$folder") > before ? 0 : barren + 1))
        if [[ ! -e $folder/run.yaml ]] || ((barren > MAX_BARREN_LAUNCHES)); then
            say "giving up: ${launcher[0]} ended with code $status, and no case finished"
            return "$status"
        fi
        say "${launcher[0]} ended with code $status; going on with the remaining cases"
    done
    requeue
    return "$EXIT_STOPPED"
}

# rankbench_run_arguments CONFIG [OPTION...]: the same for the options of `run` as a user gives
# them. It names the folder after the job, and insists on GPUs that were asked for and are needed.
rankbench_run_arguments() {
    local folder='' shared=() own=() cases
    while (($#)); do
        case $1 in
        --out) folder=${2:-} && shift ;;
        --out=*) folder=${1#*=} ;;
        --resume | --require-gpu | --skip-unavailable) own+=("$1") ;;
        *) shared+=("$1") ;;
        esac
        shift || true
    done
    cases=$("$rankbench" plan --csv --ranks "$RANKS" "${shared[@]}") || return
    # The first of three flags is needs_gpu.
    if [[ ${SLURM_JOB_GPUS:-} ]] && grep -qE ',true(,true|,false){2},[0-9]' <<<"$cases"; then
        own+=(--require-gpu)
    fi
    rankbench_run "${folder:-results/$SLURM_JOB_NAME-$SLURM_JOB_ID}" "${shared[@]}" "${own[@]}"
}
