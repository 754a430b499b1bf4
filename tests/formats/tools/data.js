window.BENCHMARK_DATA = {
  "lastUpdate": 1798689227861,
  "repoUrl": "https://example.com/o/r",
  "entries": {
    "Go": [
      {
        "commit": {
          "id": "aaaa1111",
          "message": "A commit",
          "url": "https://example.com/o/r/commit/aaaa1111",
          "author": {},
          "committer": {}
        },
        "date": 1798689224666,
        "tool": "go",
        "benches": [
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums)",
            "value": 1251,
            "unit": "ns/op\t 639.24 MB/s\t         0.7500 hit-rate\t       0 B/op\t       0 allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - ns/op",
            "value": 1251,
            "unit": "ns/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - MB/s",
            "value": 639.24,
            "unit": "MB/s",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - hit-rate",
            "value": 0.75,
            "unit": "hit-rate",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - B/op",
            "value": 0,
            "unit": "B/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - allocs/op",
            "value": 0,
            "unit": "allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums)",
            "value": 441.5,
            "unit": "ns/op\t1811.80 MB/s\t         0.7500 hit-rate\t       0 B/op\t       0 allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - ns/op",
            "value": 441.5,
            "unit": "ns/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - MB/s",
            "value": 1811.8,
            "unit": "MB/s",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - hit-rate",
            "value": 0.75,
            "unit": "hit-rate",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - B/op",
            "value": 0,
            "unit": "B/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=100 (example.com/tiny/sums) - allocs/op",
            "value": 0,
            "unit": "allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums)",
            "value": 12006,
            "unit": "ns/op\t 666.36 MB/s\t         0.7500 hit-rate\t       0 B/op\t       0 allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - ns/op",
            "value": 12006,
            "unit": "ns/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - MB/s",
            "value": 666.36,
            "unit": "MB/s",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - hit-rate",
            "value": 0.75,
            "unit": "hit-rate",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - B/op",
            "value": 0,
            "unit": "B/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - allocs/op",
            "value": 0,
            "unit": "allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums)",
            "value": 16865,
            "unit": "ns/op\t 474.35 MB/s\t         0.7500 hit-rate\t       0 B/op\t       0 allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - ns/op",
            "value": 16865,
            "unit": "ns/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - MB/s",
            "value": 474.35,
            "unit": "MB/s",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - hit-rate",
            "value": 0.75,
            "unit": "hit-rate",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - B/op",
            "value": 0,
            "unit": "B/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkSum/size=1000 (example.com/tiny/sums) - allocs/op",
            "value": 0,
            "unit": "allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/sums)",
            "value": 145.7,
            "unit": "ns/op\t       1 B/op\t       0 allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/sums) - ns/op",
            "value": 145.7,
            "unit": "ns/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/sums) - B/op",
            "value": 1,
            "unit": "B/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/sums) - allocs/op",
            "value": 0,
            "unit": "allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/sums)",
            "value": 152.4,
            "unit": "ns/op\t       1 B/op\t       0 allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/sums) - ns/op",
            "value": 152.4,
            "unit": "ns/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/sums) - B/op",
            "value": 1,
            "unit": "B/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/sums) - allocs/op",
            "value": 0,
            "unit": "allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/words)",
            "value": 234.6,
            "unit": "ns/op\t      64 B/op\t       1 allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/words) - ns/op",
            "value": 234.6,
            "unit": "ns/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/words) - B/op",
            "value": 64,
            "unit": "B/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/words) - allocs/op",
            "value": 1,
            "unit": "allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/words)",
            "value": 242.9,
            "unit": "ns/op\t      64 B/op\t       1 allocs/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/words) - ns/op",
            "value": 242.9,
            "unit": "ns/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/words) - B/op",
            "value": 64,
            "unit": "B/op",
            "extra": "1000 times\n2 procs"
          },
          {
            "name": "BenchmarkTalks (example.com/tiny/words) - allocs/op",
            "value": 1,
            "unit": "allocs/op",
            "extra": "1000 times\n2 procs"
          }
        ]
      }
    ],
    "Python": [
      {
        "commit": {
          "id": "aaaa1111",
          "message": "A commit",
          "url": "https://example.com/o/r/commit/aaaa1111",
          "author": {},
          "committer": {}
        },
        "date": 1798689225773,
        "tool": "pytest",
        "benches": [
          {
            "name": "test_sums.py::test_sum[100]",
            "value": 623830.3202741443,
            "unit": "iter/sec",
            "range": "stddev: 1.0455971693239783e-7",
            "extra": "mean: 1.6029999945506763 usec\nrounds: 3"
          },
          {
            "name": "test_sums.py::test_sum[1000]",
            "value": 43714.57302746943,
            "unit": "iter/sec",
            "range": "stddev: 0.0000011357617539403557",
            "extra": "mean: 22.875666642600358 usec\nrounds: 3"
          },
          {
            "name": "test_sums.py::test_sort",
            "value": 33511.053621028645,
            "unit": "iter/sec",
            "range": "stddev: 0.0000014260864945703017",
            "extra": "mean: 29.84090000000735 usec\nrounds: 3"
          }
        ]
      },
      {
        "commit": {
          "id": "bbbb2222",
          "message": "A commit",
          "url": "https://example.com/o/r/commit/bbbb2222",
          "author": {},
          "committer": {}
        },
        "date": 1798689227791,
        "tool": "pytest",
        "benches": [
          {
            "name": "test_sums.py::test_sum[100]",
            "value": 623830.3202741443,
            "unit": "iter/sec",
            "range": "stddev: 1.0455971693239783e-7",
            "extra": "mean: 1.6029999945506763 usec\nrounds: 3"
          },
          {
            "name": "test_sums.py::test_sum[1000]",
            "value": 43714.57302746943,
            "unit": "iter/sec",
            "range": "stddev: 0.0000011357617539403557",
            "extra": "mean: 22.875666642600358 usec\nrounds: 3"
          },
          {
            "name": "test_sums.py::test_sort",
            "value": 33511.053621028645,
            "unit": "iter/sec",
            "range": "stddev: 0.0000014260864945703017",
            "extra": "mean: 29.84090000000735 usec\nrounds: 3"
          }
        ]
      }
    ],
    "Cache": [
      {
        "commit": {
          "id": "aaaa1111",
          "message": "A commit",
          "url": "https://example.com/o/r/commit/aaaa1111",
          "author": {},
          "committer": {}
        },
        "date": 1798689226865,
        "tool": "customBiggerIsBetter",
        "benches": [
          {
            "name": "hits",
            "value": 97.5,
            "unit": "%"
          },
          {
            "name": "misses",
            "value": 0,
            "unit": "pages"
          }
        ]
      }
    ]
  }
}