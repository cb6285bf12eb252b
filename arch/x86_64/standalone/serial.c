/* The first serial port, a 16550. */
#include "arch/x86_64/standalone/pc.h"

#include <linux/serial_reg.h>

#define DIVISOR_115200_BAUD 1

/* The FIFO stays as it is, since switching it would drop input that has already come. */
void serial_init(void)
{
    port_write8(SERIAL_PORT + UART_LCR, UART_LCR_DLAB);
    port_write8(SERIAL_PORT + UART_DLL, DIVISOR_115200_BAUD);
    port_write8(SERIAL_PORT + UART_DLM, 0);
    port_write8(SERIAL_PORT + UART_LCR, UART_LCR_WLEN8);
    port_write8(SERIAL_PORT + UART_IER, 0);
    port_write8(SERIAL_PORT + UART_MCR, UART_MCR_DTR | UART_MCR_RTS | UART_MCR_OUT2);
}

static void await_status(u8 bit)
{
    while (!(port_read8(SERIAL_LINE_STATUS) & bit))
        arch_relax();
}

void machine_console_write(const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        await_status(SERIAL_CAN_SEND);
        port_write8(SERIAL_PORT + UART_TX, bytes[i]);
    }
}

void serial_drain(void)
{
    await_status(UART_LSR_TEMT);
}

int machine_console_read(void)
{
    u8 status = port_read8(SERIAL_LINE_STATUS);

    return status != NO_DEVICE && status & UART_LSR_DR ? port_read8(SERIAL_PORT + UART_RX) : -1;
}

void machine_console_listen(void)
{
    interrupt_route(pc_layout.serial_input, VECTOR_CONSOLE);
    port_write8(SERIAL_PORT + UART_IER, UART_IER_RDI);
}
