import { Body, Controller, Get, Param, Post, Query } from '@nestjs/common';
import { type Identity, RowAccess } from '@tidegate/access';
import { AlertCourier } from '@tidegate/alerts';
import { Database } from '@tidegate/database';
import { type Alert, type AlertDelivery, type DeliveryFilter, listDeliveries, withoutRows } from '@tidegate/events';
import type { z } from 'zod';
import { Caller } from '../access/auth.guard.js';
import { Answers } from '../http/answers.decorator.js';
import { listOf, lookupSchema, type Reasoned, reasonSchema } from '../http/common.schemas.js';
import { alertSchema, deliveryFilterSchema, deliverySchema, resendRequestSchema } from './alerts.schemas.js';

/** An alert for one destination as the caller may see it, without the fields that only its sender uses. */
function deliveryView(stored: AlertDelivery, caller: Identity) {
  const { position: _position, reached: _reached, refusals: _refusals, alert, ...delivery } = stored;
  return { ...delivery, alert: alertView(alert, new RowAccess(caller)) };
}

function alertView(alert: Alert, access: RowAccess): Alert {
  if (access.seesEverything) return alert;
  const samples = alert.rows?.filter(({ dataset }) => access.seesUnpassedRowsOf(dataset)) ?? [];
  return samples.length > 0 ? { ...withoutRows(alert), rows: samples } : withoutRows(alert);
}

function deliveryList(deliveries: AlertDelivery[], caller: Identity) {
  return { items: deliveries.map((delivery) => deliveryView(delivery, caller)), next_cursor: null };
}

@Controller()
export class AlertsController {
  constructor(
    private readonly database: Database,
    private readonly courier: AlertCourier,
  ) {}

  @Get('alerts')
  @Answers('viewer', 'List alerts, once for each of their destinations, newest first', listOf(deliverySchema))
  async listAlerts(@Query({ schema: deliveryFilterSchema }) filter: DeliveryFilter, @Caller() caller: Identity) {
    const page = await listDeliveries(this.database, filter);
    return { ...page, items: page.items.map((delivery) => deliveryView(delivery, caller)) };
  }

  @Post('alerts/:id/resend')
  @Answers('operator', 'Send an alert again, with the same id', listOf(deliverySchema))
  async resendAlert(
    @Param('id', { schema: lookupSchema }) id: string,
    @Body({ schema: resendRequestSchema }) { destination, reason }: z.output<typeof resendRequestSchema>,
    @Caller() caller: Identity,
  ) {
    return deliveryList(await this.courier.resend(id, destination, { name: caller.name, reason }), caller);
  }

  @Post('alerts/:id/dismiss')
  @Answers('operator', 'Give up on an undelivered alert, which ends the warning about it', listOf(deliverySchema))
  async dismissAlert(
    @Param('id', { schema: lookupSchema }) id: string,
    @Body({ schema: resendRequestSchema }) { destination, reason }: z.output<typeof resendRequestSchema>,
    @Caller() caller: Identity,
  ) {
    return deliveryList(await this.courier.dismiss(id, destination, { name: caller.name, reason }), caller);
  }

  @Post('destinations/:name/dismiss')
  @Answers(
    'operator',
    'Give up on all the undelivered alerts of a destination, also a removed one',
    listOf(deliverySchema),
  )
  async dismissDestinationAlerts(
    @Param('name', { schema: lookupSchema }) name: string,
    @Body({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() caller: Identity,
  ) {
    return deliveryList(await this.courier.dismiss(undefined, name, { name: caller.name, reason }), caller);
  }

  @Post('destinations/:name/test')
  @Answers('operator', 'Send a made-up alert now. It fails if the destination does not take it.', alertSchema)
  testDestination(
    @Param('name', { schema: lookupSchema }) name: string,
    @Body({ schema: reasonSchema }) { reason }: Reasoned,
    @Caller() caller: Identity,
  ) {
    return this.courier.test(name, { name: caller.name, reason });
  }
}
