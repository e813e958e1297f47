"""Make resources/voices from Debian's packages. Needs ffmpeg.

apt-get download asterisk-core-sounds-{en,fr,it,ru}-g722 pocketsphinx-testdata
for package in *.deb; do dpkg -x "$package" unpacked; done
python scripts/make_voices.py unpacked
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

RATE_HZ = 16_000
CLIP_S = 12
STEP = RATE_HZ // 100
KEPT_PAUSE_STEPS = 16
FADE = np.linspace(0, 1, 10 * STEP)
VOICES = Path(__file__).resolve().parents[1] / "resources" / "voices"

# Each speaker reads another text, so that their pauses do not coincide.
SOURCES = {
    "english": "asterisk/sounds/en_US_f_Allison/demo-echotest.g722",
    "italian": "asterisk/sounds/it_IT_m_Carlo/demo-congrats.g722",
    "french": "asterisk/sounds/fr_CA_f_June/demo-instruct.g722",
    "audiobook": "pocketsphinx/test/data/librivox/*.wav",
    "russian": "asterisk/sounds/ru_RU_f_IvrvoiceRU/priv-callee-options.g722",
}


def decoded(path):
    output = ["-af", "highpass=f=60", "-f", "f32le", "-ac", "1", "-ar", str(RATE_HZ), "-"]
    command = ["ffmpeg", "-loglevel", "error", "-i", path, *output]
    return np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout, "<f4")


def with_short_pauses(samples):
    steps = samples[: len(samples) // STEP * STEP].reshape(-1, STEP)
    is_speech = steps.std(axis=1) > 0.1 * samples.std()
    return steps[np.convolve(is_speech, np.ones(KEPT_PAUSE_STEPS), "same") > 0].ravel()


def main(unpacked):
    for name, pattern in SOURCES.items():
        paths = sorted((unpacked / "usr" / "share").glob(pattern))
        speech = with_short_pauses(np.concatenate([decoded(path) for path in paths]))
        clip = speech[: CLIP_S * RATE_HZ]
        clip[:STEP] *= FADE[::10]
        clip[-len(FADE) :] *= FADE[::-1]
        soundfile.write(VOICES / f"{name}.flac", 0.5 * clip / abs(clip).max(), RATE_HZ, "PCM_16")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
