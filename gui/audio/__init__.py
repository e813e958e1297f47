"""Playing and recording through PortAudio. Nothing here needs Qt."""
