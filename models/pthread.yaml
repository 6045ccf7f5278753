name: pthread
description: Who holds each mutex and who waits for it, from LTTng's liblttng-ust-pthread-wrapper.so.
requires: [lttng_ust_pthread:pthread_mutex_lock_acq, lttng_ust_pthread:pthread_mutex_unlock]
events:
  lttng_ust_pthread:pthread_mutex_lock_req:
    - mutexes/{$pid}/{mutex}/waiters/{$tid} = 1

  lttng_ust_pthread:pthread_mutex_lock_acq:
    - mutexes/{$pid}/{mutex}/waiters/{$tid} = unset
    - &acquire
      - mutexes/{$pid}/{mutex}/owner = $tid if status == 0
      - mutexes/{$pid}/{mutex}/holds/{$tid} += 1 if status == 0
      - mutexes/{$pid}/{mutex}/acquisitions += 1 if status == 0

  lttng_ust_pthread:pthread_mutex_trylock: *acquire

  # This is recorded after the fact, when the next owner may have been recorded already. A recursive mutex
  # is free only after its last unlock.
  lttng_ust_pthread:pthread_mutex_unlock:
    - mutexes/{$pid}/{mutex}/holds/{$tid} -= 1 if status == 0
    - mutexes/{$pid}/{mutex}/holds/{$tid} = unset if @{mutexes/{$pid}/{mutex}/holds/{$tid}} <= 0
    - mutexes/{$pid}/{mutex}/owner = unset
      if status == 0 && @{mutexes/{$pid}/{mutex}/owner} == $tid && !@{mutexes/{$pid}/{mutex}/holds/{$tid}}
