# Jacobi over-relaxation for A x = b. For your own system:
#   rankbench run configs/jor.yaml --only solve --set matrix=A.mtx --set rhs=b.mtx --set solution=x.mtx
# For the steady state of a Markov chain's generator, set rhs=zero, transpose=true and omega=0.9.
defaults:
  workload: jor
  matrix: laplace2d
benchmarks:
  - name: solve
    size: 1024
    tolerance: 1e-8
    history: 500

  - name: relaxation
    size: 256
    omega: [0.8, 1]
    criterion: [absolute, relative]

  - name: sizes
    size: 2^14..2^22 x16
    tolerance: 0 # exactly max_iters sweeps
    max_iters: 100
