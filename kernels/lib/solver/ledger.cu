#include "kernels/lib/solver/ledger.cuh"

__global__ static void judge_only(ledger_turn turn)
{
    ledger_begin(turn);
}

void pass_without_points(const pass *pass)
{
    launch(judge_only, {1, WARP}, pass->turn);
}
