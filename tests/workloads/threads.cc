/*
 * A C++ program that needs exceptions and threads, and prints what they give
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <future>
#include <iostream>
#include <mutex>
#include <queue>
#include <stdexcept>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

static constexpr int WORKERS = 8;
static constexpr int JOBS = 2000;

static std::atomic<int> destroyed;

struct Counted {
    ~Counted()
    {
        destroyed++;
    }
};

static void throw_from(int depth, int number)
{
    Counted local;

    if (depth == 0) {
        throw std::runtime_error(std::to_string(number));
    }
    throw_from(depth - 1, number);
}

/* Holds a few jobs, so that both its ends have to wait. */
class Queue
{
  public:
    void put(int job)
    {
        std::unique_lock lock(mutex);

        changed.wait(lock, [&] { return jobs.size() < 4; });
        jobs.push(job);
        changed.notify_all();
    }

    int take()
    {
        std::unique_lock lock(mutex);

        changed.wait(lock, [&] { return !jobs.empty(); });

        int job = jobs.front();

        jobs.pop();
        changed.notify_all();
        return job;
    }

  private:
    std::mutex mutex;
    std::condition_variable changed;
    std::queue<int> jobs;
};

static long work(Queue &queue)
{
    thread_local Counted until_the_threads_end;
    thread_local long sum;

    while (int job = queue.take()) {
        try {
            throw_from(3, job);
        } catch (const std::runtime_error &error) {
            sum += std::stol(error.what());
        }
    }
    return sum;
}

static void unwind_in_many_threads()
{
    Queue queue;
    std::vector<std::future<long>> sums;
    long total = 0;

    for (int i = 0; i < WORKERS; i++) {
        sums.push_back(std::async(std::launch::async, work, std::ref(queue)));
    }
    for (int job = 1; job <= JOBS + WORKERS; job++) {
        queue.put(job <= JOBS ? job : 0);
    }
    for (auto &sum : sums) {
        total += sum.get();
    }
    std::cout << "sum " << total << ", destructors " << destroyed << '\n';
}

static void pass_an_exception_on()
{
    try {
        std::async(std::launch::async, [] {
            return std::filesystem::file_size("missing");
        }).get();
    } catch (const std::filesystem::filesystem_error &error) {
        std::cout << "caught " << error.code().message() << '\n';
    }
}

/* Neither thread makes a call, so each gets on only by preemption. */
static void take_turns()
{
    std::atomic<int> turn = 0;
    auto play = [&](int first) {
        for (int mine = first; mine < 10; mine += 2) {
            while (turn != mine) {
            }
            turn++;
        }
    };
    std::thread other(play, 1);

    play(0);
    other.join();
    std::cout << "turns " << turn << '\n';
}

static void outlast_a_blocked_thread()
{
    int ends[2];

    if (pipe(ends) != 0) {
        throw std::system_error(errno, std::generic_category());
    }

    auto reader = std::async(std::launch::async, [&] {
        char byte;

        return read(ends[0], &byte, 1) == 1 ? byte : '?';
    });

    if (reader.wait_for(20ms) == std::future_status::timeout &&
        write(ends[1], "x", 1) == 1) {
        std::cout << "read " << reader.get() << '\n';
    }
}

int main()
{
    unwind_in_many_threads();
    pass_an_exception_on();
    take_turns();
    outlast_a_blocked_thread();
}
