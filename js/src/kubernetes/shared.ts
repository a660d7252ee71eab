// Work that several callers wait for together, and that stops when the last of them gives up.

interface Task<T> {
  result: Promise<T>;
  controller: AbortController;
  waiting: number;
}

export class SharedTasks<T> {
  readonly #running = new Map<string, Task<T>>();

  /** Waits for the task that runs under `key`, which `start` begins if there is none. */
  async join(key: string, signal: AbortSignal, start: (signal: AbortSignal) => Promise<T>) {
    signal.throwIfAborted();
    const task = this.#running.get(key) ?? this.#begin(key, start);
    const leave = () => {
      task.waiting -= 1;
      if (task.waiting > 0) return;
      this.#forget(key, task);
      task.controller.abort();
    };
    task.waiting += 1;
    signal.addEventListener("abort", leave);
    try {
      return await task.result;
    } finally {
      signal.removeEventListener("abort", leave);
      this.#forget(key, task);
    }
  }

  #begin(key: string, start: (signal: AbortSignal) => Promise<T>): Task<T> {
    const controller = new AbortController();
    const task = { result: start(controller.signal), controller, waiting: 0 };
    this.#running.set(key, task);
    return task;
  }

  /** A task that was stopped may end after its successor has begun. */
  #forget(key: string, task: Task<T>): void {
    if (this.#running.get(key) === task) this.#running.delete(key);
  }
}
