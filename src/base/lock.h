// lock.h: a scope guard for a mutex.
#pragma once

#include <pthread.h>

static inline void sxt_unlock(pthread_mutex_t *const *mutex)
{
    pthread_mutex_unlock(*mutex);
}

// Holds the mutex until the scope ends.
#define SXT_LOCK(mutex)                                                                                      \
    __attribute__((cleanup(sxt_unlock))) pthread_mutex_t *const locked_ = (mutex);                           \
    pthread_mutex_lock(locked_)
