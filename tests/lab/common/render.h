#pragma once

unsigned render_image(long ms);
