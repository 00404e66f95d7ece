"""One model's predictions through the command and through Ray. It needs the release wheel."""

import os
import shutil
import tempfile
import time
from pathlib import Path

import lithoscope.ray
import ray
from harness import arguments, print_table, run

COPIES = 4


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("model", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        photos = Path(name, "photos")
        for copy in range(COPIES):
            shutil.copytree(options.photos, photos / str(copy))
        command = run(
            [
                options.lithoscope,
                "predict",
                options.model,
                photos,
                "--json",
                "--threads",
                options.threads,
            ]
        )
        count, seconds = len(command.json_lines()), {"The command": command.seconds}

        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        # One more than the workers take, to read and write.
        ray.init(num_cpus=options.threads + 1, include_dashboard=False, log_to_driver=False)
        for title, folder in [("Ray, a quarter of them", photos / "0"), ("Ray", photos)]:
            start = time.perf_counter()
            lithoscope.ray.predict(
                options.model, folder, Path(name, title), workers=options.threads
            )
            seconds[title] = time.perf_counter() - start
    print_table([f"{count} photos", "Seconds"], [[key, f"{it:.1f}"] for key, it in seconds.items()])


if __name__ == "__main__":
    main()
